package httptarget

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"hash"
	"strings"
	"sync"
	"time"
)

const secretPrefix = "whsec_"

// signer makes Standard Webhooks signatures. The official library, which the tests verify
// with, copies the body twice and keys a new hash for each one.
type signer struct{ macs sync.Pool }

func newSigner(secret string) (*signer, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix))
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

// oldSigner signs with a secret that was replaced, until the overlap ends.
type oldSigner struct {
	*signer
	until time.Time
}

// sign returns the value of the webhook-signature header.
func (t *Target) sign(id, timestamp string, body []byte, now time.Time) string {
	signatures := t.signer.sign(id, timestamp, body)
	for _, old := range t.oldSigners {
		if now.Before(old.until) {
			signatures += " " + old.sign(id, timestamp, body)
		}
	}
	return signatures
}
