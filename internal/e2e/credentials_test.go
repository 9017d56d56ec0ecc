package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/belfry/belfry/internal/rig"
)

func tempFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	rig.Must(t, os.WriteFile(path, content, 0o600))
	return path
}

// certificate holds the paths of a self-signed certificate for 127.0.0.1, which
// is its own authority, and of its key.
type certificate struct{ cert, key string }

func newCertificate(t *testing.T) certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rig.Must(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: rand.Text()},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	rig.Must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	rig.Must(t, err)
	return certificate{
		tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		tempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}
}

type nkey struct {
	nkeys.KeyPair
	public, seed string
}

func newNkey(t *testing.T, kind nkeys.PrefixByte) nkey {
	pair, err := nkeys.CreatePair(kind)
	rig.Must(t, err)
	public, err := pair.PublicKey()
	rig.Must(t, err)
	seed, err := pair.Seed()
	rig.Must(t, err)
	return nkey{pair, public, string(seed)}
}

func sign(t *testing.T, claims jwt.Claims, issuer nkey) string {
	token, err := claims.Encode(issuer.KeyPair)
	rig.Must(t, err)
	return token
}

// newOperator returns the configuration of a server that trusts one account,
// and that account's key.
func newOperator(t *testing.T) (config string, account nkey) {
	operator, system := newNkey(t, nkeys.PrefixByteOperator), newNkey(t, nkeys.PrefixByteAccount)
	account = newNkey(t, nkeys.PrefixByteAccount)
	claims := jwt.NewAccountClaims(account.public)
	claims.Limits.DiskStorage, claims.Limits.MemoryStorage, claims.Limits.Streams, claims.Limits.Consumer = 1<<30, 1<<26, -1, -1
	return fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {\n%[2]s: %q\n%s: %q\n}",
		sign(t, jwt.NewOperatorClaims(operator.public), operator),
		system.public, sign(t, jwt.NewAccountClaims(system.public), operator),
		account.public, sign(t, claims, operator)), account
}

// newCreds returns the path of a credentials file.
func newCreds(t *testing.T, account, user nkey) string {
	creds, err := jwt.FormatUserConfig(sign(t, jwt.NewUserClaims(user.public), account), []byte(user.seed))
	rig.Must(t, err)
	return tempFile(t, creds)
}
