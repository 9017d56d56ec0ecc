package settings

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// TLS names PEM files: a private authority, and a client certificate and key.
type TLS struct{ CA, Cert, Key string }

// config returns nil if no file is named. variable is the files' common prefix.
func (t TLS) config(variable string) (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		pem, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, fileError(variable+"_CA", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s_CA: the file holds no PEM certificate", variable)
		}
	}
	if t.Cert != "" || t.Key != "" {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fileError(variable+"_CERT and "+variable+"_KEY", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// fileError leaves the path out, which may be a secret pasted in its place.
func fileError(variable string, err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return fmt.Errorf("%s: cannot use the file named there: %w", variable, err)
}
