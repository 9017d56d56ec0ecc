package settings

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
)

// NATS says where NATS is and how to log in.
type NATS struct {
	URL string `default:"nats://127.0.0.1:4222"`
	// Creds and Nkey are paths: of a credentials file, and of a seed file.
	Creds, Nkey           string
	Token, User, Password string
	TLS                   TLS
}

// ConnectNATS tries once to connect.
func (s Settings) ConnectNATS(extra ...nats.Option) (*nats.Conn, error) {
	options, err := s.NATS.options()
	if err != nil {
		return nil, err
	}
	nc, err := nats.Connect(s.NATS.URL, append(options, extra...)...)
	if err != nil {
		hosts, _ := s.NATS.hosts()
		return nil, fmt.Errorf("connect to NATS at %s: %w", strings.Join(hosts, ", "), err)
	}
	return nc, nil
}

func (n NATS) check() error {
	_, err := n.options()
	return err
}

func (n NATS) hosts() ([]string, error) {
	var hosts []string
	for server := range strings.SplitSeq(n.URL, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return nil, errors.New("BELFRY_NATS_URL is not valid: write nats://host:port or tls://host:port, separated by commas, and percent-encode any password")
		}
		hosts = append(hosts, u.Host)
	}
	return hosts, nil
}

func (n NATS) options() ([]nats.Option, error) {
	if _, err := n.hosts(); err != nil {
		return nil, err
	}
	options := []nats.Option{nats.Name("belfry"), nats.Token(n.Token), nats.UserInfo(n.User, n.Password)}
	if n.Creds != "" {
		if _, err := os.Stat(n.Creds); err != nil {
			return nil, fileError("BELFRY_NATS_CREDS", err)
		}
		options = append(options, nats.UserCredentials(n.Creds))
	}
	if n.Nkey != "" {
		option, err := nats.NkeyOptionFromSeed(n.Nkey)
		if err != nil {
			return nil, fileError("BELFRY_NATS_NKEY", err)
		}
		options = append(options, option)
	}
	secure, err := n.TLS.config("BELFRY_NATS_TLS")
	if secure != nil {
		options = append(options, nats.Secure(secure))
	}
	return options, err
}
