package settings

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/belfry/belfry/schemas"
)

// Redis says where Redis is and how to log in.
type Redis struct {
	URL      string `default:"redis://127.0.0.1:6379"`
	Mode     string `default:"single"`
	Password string
	TLS      TLS
}

// errRedisURL stands in for the parser's errors, which quote the URL.
var errRedisURL = errors.New("BELFRY_REDIS_URL is not valid: write redis://[user:password@]host:port[/db], or rediss:// for TLS, and percent-encode the password; " +
	"sentinel mode needs ?master_name=NAME, and sentinel and cluster modes take more servers as &addr=host:port")

// OpenRedis returns a client that connects when it is first used. It obeys
// context deadlines and leaves retrying to its callers' own loops.
func (s Settings) OpenRedis() (redis.UniversalClient, error) {
	open, err := s.Redis.opener()
	if err != nil {
		return nil, err
	}
	return open(), nil
}

func (r Redis) check() error {
	_, err := r.opener()
	return err
}

func (r Redis) opener() (func() redis.UniversalClient, error) {
	secure, err := r.TLS.config("BELFRY_REDIS_TLS")
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(r.URL)
	if err != nil || strings.Contains(u.Path+u.Fragment, "@") {
		return nil, errRedisURL
	}
	if u.Scheme == "rediss" && secure == nil {
		// Without a server name, each node is checked against its own address.
		secure = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	switch strings.ToLower(r.Mode) {
	case "single":
		o, err := redis.ParseURL(r.URL)
		if err != nil {
			return nil, errRedisURL
		}
		o.ContextTimeoutEnabled, o.DialerRetries, o.TLSConfig, o.Password = true, 1, secure, cmp.Or(r.Password, o.Password)
		return func() redis.UniversalClient { return redis.NewClient(o) }, nil
	case "sentinel":
		o, err := redis.ParseFailoverURL(r.URL)
		if err != nil || o.MasterName == "" {
			return nil, errRedisURL
		}
		o.ContextTimeoutEnabled, o.DialerRetries, o.TLSConfig, o.Password = true, 1, secure, cmp.Or(r.Password, o.Password)
		return func() redis.UniversalClient { return redis.NewFailoverClient(o) }, nil
	case "cluster":
		o, err := redis.ParseClusterURL(r.URL)
		if err != nil {
			return nil, errRedisURL
		}
		o.ContextTimeoutEnabled, o.DialerRetries, o.TLSConfig, o.Password = true, 1, secure, cmp.Or(r.Password, o.Password)
		return func() redis.UniversalClient { return redis.NewClusterClient(o) }, nil
	}
	return nil, schemas.Invalid("BELFRY_REDIS_MODE", r.Mode, "write single, sentinel or cluster")
}
