package rpc

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math/big"
	"time"
)

const (
	// MinSecretLength keeps out secrets that could be guessed from the public key, which any caller can see.
	MinSecretLength = 16
	secretRounds    = 100_000
	certifiedName   = "node.skep.invalid"
)

// clusterTLS derives one key and certificate from the secret, the same on every node, and trusts nothing else. So each
// side of a TLS 1.3 handshake proves that it knows the secret, and the secret never travels.
func clusterTLS(secret string) (*tls.Config, error) {
	if len(secret) < MinSecretLength {
		return nil, fmt.Errorf("SKEP_CLUSTER_SECRET must be set, to the same text of at least %d characters on every node", MinSecretLength)
	}
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("skep cluster key 1"), secretRounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{certifiedName},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
		KeyUsage:     x509.KeyUsageDigitalSignature,
		ExtKeyUsage:  []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: key}},
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		ServerName:   certifiedName,
		// Peers only ever move bulk data or small calls, and full-size records suit both.
		DynamicRecordSizingDisabled: true,
	}, nil
}
