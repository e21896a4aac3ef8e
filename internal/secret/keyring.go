// Package secret encrypts what Belfry stores on its users' behalf, with AES-256-GCM.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A sealed value is the first bytes of its key's hash, a nonce, the ciphertext and the tag.
const (
	keySize         = 32
	fingerprintSize = 4
)

type key struct {
	fingerprint [fingerprintSize]byte
	aead        cipher.AEAD
	signing     []byte
}

// Keyring seals with its first key and opens with any of them.
type Keyring struct{ keys []key }

// NewKey returns a new key in the form that a Keyring reads.
func NewKey() string {
	raw := make([]byte, keySize)
	_, _ = rand.Read(raw) // It never fails.
	return base64.StdEncoding.EncodeToString(raw)
}

// UnmarshalText reads a comma list of keys, each 32 bytes in base64.
func (r *Keyring) UnmarshalText(text []byte) error {
	r.keys = nil
	for i, part := range strings.Split(string(text), ",") {
		raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(part))
		if err != nil || len(raw) != keySize {
			return fmt.Errorf("key %d is not %d bytes in base64; make one with `openssl rand -base64 32`", i+1, keySize)
		}
		block, err := aes.NewCipher(raw)
		if err != nil {
			return err
		}
		aead, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return err
		}
		signing, err := hkdf.Expand(sha256.New, raw, "belfry signing", keySize)
		if err != nil {
			return err
		}
		hash := sha256.Sum256(raw)
		r.keys = append(r.keys, key{[fingerprintSize]byte(hash[:]), aead, signing})
	}
	return nil
}

// Fingerprints names the keys without revealing them. The first is the one that seals.
func (r *Keyring) Fingerprints() []string {
	names := make([]string, len(r.keys))
	for i, k := range r.keys {
		names[i] = hex.EncodeToString(k.fingerprint[:])
	}
	return names
}

// Seal encrypts a value for one place, so that it cannot be opened if it is copied to another.
func (r *Keyring) Seal(place string, plain []byte) []byte {
	k := r.keys[0]
	return k.aead.Seal(k.fingerprint[:], nil, plain, []byte(place))
}

// Open decrypts a value that was sealed for place.
func (r *Keyring) Open(place string, sealed []byte) ([]byte, error) {
	for _, k := range r.keys {
		if len(sealed) >= fingerprintSize && k.fingerprint == [fingerprintSize]byte(sealed) {
			return k.aead.Open(nil, nil, sealed[fingerprintSize:], []byte(place))
		}
	}
	return nil, errors.New("BELFRY_SECRET_KEY lacks the key that encrypted it")
}

// Sign returns a code that only a holder of the sealing key can make for a message.
func (r *Keyring) Sign(message []byte) []byte { return r.keys[0].sign(message) }

// Verify reports whether any of the keys signed the message.
func (r *Keyring) Verify(message, code []byte) bool {
	return slices.ContainsFunc(r.keys, func(k key) bool { return hmac.Equal(k.sign(message), code) })
}

func (k key) sign(message []byte) []byte {
	mac := hmac.New(sha256.New, k.signing)
	mac.Write(message)
	return mac.Sum(nil)
}
