package httptarget

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"hash"
	"strings"
	"sync"
)

// signer makes Standard Webhooks signatures. The official library, which the tests verify
// with, copies the body twice and keys a new hash for each one.
type signer struct{ macs sync.Pool }

func newSigner(secret string) (*signer, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil {
		return nil, errors.New("the signing secret is not base64")
	}
	return &signer{sync.Pool{New: func() any { return hmac.New(sha256.New, key) }}}, nil
}

func (s *signer) sign(id, timestamp string, body []byte) string {
	mac := s.macs.Get().(hash.Hash)
	defer s.macs.Put(mac)
	mac.Reset()
	scratch := []byte(id + "." + timestamp + ".")
	mac.Write(scratch)
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(scratch[:0]))
}
