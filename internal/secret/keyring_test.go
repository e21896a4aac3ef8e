package secret_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/belfry/belfry/internal/secret"
)

func keyring(t *testing.T, text string) *secret.Keyring {
	t.Helper()
	var ring secret.Keyring
	if err := ring.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return &ring
}

func TestRotationSealsWithTheFirstKeyAndOpensWithAny(t *testing.T) {
	oldKey, newKey := secret.NewKey(), secret.NewKey()
	before, during, after := keyring(t, oldKey), keyring(t, newKey+", "+oldKey+"\n"), keyring(t, newKey)
	plain := []byte("a value")
	for _, step := range [][2]*secret.Keyring{{before, during}, {during, after}} {
		if got, err := step[1].Open("here", step[0].Seal("here", plain)); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if _, err := after.Open("here", before.Seal("here", plain)); err == nil || !strings.Contains(err.Error(), "BELFRY_SECRET_KEY") {
		t.Errorf("without the old key: %v", err)
	}
}

func TestSealedValueOpensOnlyWholeAndInItsPlace(t *testing.T) {
	ring, plain := keyring(t, secret.NewKey()), []byte("a value")
	sealed := ring.Seal("here", plain)
	if bytes.Contains(sealed, plain) || bytes.Equal(sealed, ring.Seal("here", plain)) {
		t.Error("the sealed value gives the plain one away")
	}
	if _, err := ring.Open("there", sealed); err == nil {
		t.Error("it opened in another place")
	}
	for i := range sealed {
		changed := bytes.Clone(sealed)
		changed[i] ^= 1
		for _, damaged := range [][]byte{changed, sealed[:i]} {
			if _, err := ring.Open("here", damaged); err == nil {
				t.Errorf("it opened though damaged at byte %d", i)
			}
		}
	}
}

func TestBadKeyIsNamedByItsPosition(t *testing.T) {
	for _, bad := range []string{"hunter2!", "aHVudGVyMg==", strings.Repeat("ab", 32)} {
		err := new(secret.Keyring).UnmarshalText([]byte(secret.NewKey() + "," + bad))
		if err == nil || !strings.Contains(err.Error(), "key 2") || strings.Contains(err.Error(), bad) {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
