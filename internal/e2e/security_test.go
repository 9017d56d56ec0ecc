package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/belfry/belfry/internal/rig"
	"github.com/belfry/belfry/schemas"
)

const (
	rightSecret = "right-s3cret"
	wrongSecret = "wrong-s3cret"
	verbose     = "BELFRY_LOG_LEVEL=debug"
)

// keepsSecrets looks for secrets in status, too.
func (s site) keepsSecrets(secrets ...string) {
	s.Helper()
	showsNone(s.T, shown(s.belfry)+s.json(s.status()), secrets...)
}

// shown is all that a process has logged, and shows over HTTP, errors included.
func shown(b *rig.Belfry) string {
	text := b.Logs()
	for _, path := range []string{"/", "/readyz", "/metrics"} {
		page, _ := rig.Get(b.HTTPURL + path)
		text += string(page)
	}
	return text
}

func showsNone(t *testing.T, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if i := strings.Index(text, secret); i >= 0 {
			t.Errorf("a secret is shown: %s", text[max(0, i-200):i+len(secret)])
		}
	}
}

// login is a way of proving who Belfry is. In settings, ADDR stands for the
// server's address.
type login struct {
	server string
	// right works; wrong does not, and cause is then in the log.
	right, wrong []string
	cause        string
	// user lets the test in to NATS.
	user []nats.Option
}

func settingsFor(addr string, settings []string) []string {
	return append(pluck(settings, func(s string) string { return strings.ReplaceAll(s, "ADDR", addr) }), verbose)
}

// check starts a Belfry with the wrong settings and one with the right ones.
// server is the one that asks for the login; it is stopped at the end, since
// errors are where secrets tend to slip out.
func (l login) check(t *testing.T, n *rig.NATS, r *rig.Redis, server *rig.Process, addr string, secrets ...string) {
	secrets = append(secrets, rightSecret, wrongSecret)
	refused := rig.Serve(t, n.URL(), r.URL(), settingsFor(addr, l.wrong)...)
	awaitLog(t, refused, l.cause, 1)
	showsNone(t, shown(refused), secrets...)
	refused.Kill()

	s := attach(t, rig.Serve(t, n.URL(), r.URL(), settingsFor(addr, l.right)...), l.user...)
	s.put("once", `{"at":"now"}`)
	s.live("once").first()
	s.settle("once", 2)
	s.awaitNoProblem()
	s.keepsSecrets(secrets...)

	before := len(s.belfry.Logs())
	server.Kill()
	eventually(t, "a complaint", func() (bool, any) {
		log := s.belfry.Logs()[before:]
		return strings.Contains(log, "WARN") || strings.Contains(log, "ERROR"), log
	})
	showsNone(t, shown(s.belfry), secrets...)
}

func TestNATSLogins(t *testing.T) {
	t.Parallel()
	const denied = "authorization violation"
	server, client, stranger := newCertificate(t), newCertificate(t), newCertificate(t)
	tls := fmt.Sprintf("tls {\ncert_file: %q\nkey_file: %q\ntimeout: 30\n", server.cert, server.key)
	secure := []string{"BELFRY_NATS_URL=tls://ADDR", "BELFRY_NATS_TLS_CA=" + server.cert}
	password := "authorization {user: belfry, password: " + rightSecret + ", timeout: 30}"
	user, other := newNkey(t, nkeys.PrefixByteUser), newNkey(t, nkeys.PrefixByteUser)
	operator, account := newOperator(t)
	creds := newCreds(t, account, user)

	for name, l := range map[string]login{
		"token": {
			"authorization {token: " + rightSecret + ", timeout: 30}",
			[]string{"BELFRY_NATS_TOKEN=" + rightSecret}, []string{"BELFRY_NATS_URL=nats://" + wrongSecret + "@ADDR"}, denied,
			[]nats.Option{nats.Token(rightSecret)},
		},
		"password": {
			password,
			[]string{"BELFRY_NATS_USER=belfry", "BELFRY_NATS_PASSWORD=" + rightSecret}, []string{"BELFRY_NATS_USER=belfry", "BELFRY_NATS_PASSWORD=" + wrongSecret}, denied,
			[]nats.Option{nats.UserInfo("belfry", rightSecret)},
		},
		"password in the URL": {
			password,
			[]string{"BELFRY_NATS_URL=nats://belfry:" + rightSecret + "@ADDR"}, []string{"BELFRY_NATS_URL=nats://belfry:" + wrongSecret + "@ADDR"}, denied,
			[]nats.Option{nats.UserInfo("belfry", rightSecret)},
		},
		"nkey": {
			"authorization {users: [{nkey: " + user.public + "}], timeout: 30}",
			[]string{"BELFRY_NATS_NKEY=" + tempFile(t, []byte(user.seed+"\n"))}, []string{"BELFRY_NATS_NKEY=" + tempFile(t, []byte(other.seed))}, denied,
			[]nats.Option{nats.Nkey(user.public, user.Sign)},
		},
		"credentials file": {
			operator,
			[]string{"BELFRY_NATS_CREDS=" + creds}, []string{"BELFRY_NATS_CREDS=" + newCreds(t, newNkey(t, nkeys.PrefixByteAccount), other)}, denied,
			[]nats.Option{nats.UserCredentials(creds)},
		},
		"TLS": {
			tls + "}",
			secure, []string{secure[0], "BELFRY_NATS_TLS_CA=" + stranger.cert}, "certificate",
			[]nats.Option{nats.RootCAs(server.cert)},
		},
		"mutual TLS": {
			tls + fmt.Sprintf("ca_file: %q\nverify: true\n}", client.cert),
			append(secure, "BELFRY_NATS_TLS_CERT="+client.cert, "BELFRY_NATS_TLS_KEY="+client.key), secure, "certificate",
			[]nats.Option{nats.RootCAs(server.cert), nats.ClientCert(client.cert, client.key)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.NewRedis(t, rig.RedisConfig{})
			n := rig.NewNATS(t, rig.NATSConfig{Config: l.server})
			l.check(t, n, r, &n.Nodes[0].Process, rig.Addr(n.Nodes[0].Port), user.seed, other.seed)
		})
	}
}

func TestRedisLogins(t *testing.T) {
	t.Parallel()
	server, client, stranger := newCertificate(t), newCertificate(t), newCertificate(t)
	tls := fmt.Sprintf("port 0\ntls-port PORT\ntls-cert-file %q\ntls-key-file %q\n", server.cert, server.key)
	secure := []string{"BELFRY_REDIS_URL=rediss://ADDR", "BELFRY_REDIS_TLS_CA=" + server.cert}

	for name, l := range map[string]login{
		"password": {
			server: "requirepass " + rightSecret, cause: "WRONGPASS",
			right: []string{"BELFRY_REDIS_PASSWORD=" + rightSecret}, wrong: []string{"BELFRY_REDIS_PASSWORD=" + wrongSecret},
		},
		"ACL user": {
			server: "user default off\n" + strings.Replace(manualBlock(t, "user belfry"), "PASSWORD", rightSecret, 1), cause: "WRONGPASS",
			right: []string{"BELFRY_REDIS_URL=redis://belfry@ADDR", "BELFRY_REDIS_PASSWORD=" + rightSecret}, wrong: []string{"BELFRY_REDIS_URL=redis://belfry:" + wrongSecret + "@ADDR"},
		},
		"TLS": {
			server: tls + "tls-auth-clients no", cause: "certificate",
			right: secure, wrong: []string{secure[0], "BELFRY_REDIS_TLS_CA=" + stranger.cert},
		},
		"mutual TLS": {
			server: tls + fmt.Sprintf("tls-ca-cert-file %q", client.cert), cause: "certificate",
			right: append(secure, "BELFRY_REDIS_TLS_CERT="+client.cert, "BELFRY_REDIS_TLS_KEY="+client.key), wrong: secure,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			port := rig.Port(t)
			r := rig.NewRedis(t, rig.RedisConfig{Port: port, Config: strings.Replace(l.server, "PORT", fmt.Sprint(port), 1)})
			l.check(t, rig.NewNATS(t, rig.NATSConfig{}), r, &r.Process, r.Addr())
		})
	}
}

func TestBadSettingShowsNoSecret(t *testing.T) {
	t.Parallel()
	natsURL, redisURL, addr := nowhere(t, "nats"), nowhere(t, "redis"), rig.Addr(rig.Port(t))
	for _, setting := range []string{
		"BELFRY_NATS_URL=nats://belfry:%" + rightSecret + "@" + addr,
		"BELFRY_NATS_NKEY=" + rightSecret,
		"BELFRY_NATS_CREDS=" + rightSecret,
		"BELFRY_REDIS_URL=redis://:%" + rightSecret + "@" + addr,
		"BELFRY_REDIS_URL=redis://" + addr + "?pasword=" + rightSecret,
	} {
		b := rig.Serve(t, natsURL, redisURL, setting)
		variable, _, _ := strings.Cut(setting, "=")
		fails(t, b, variable)
		showsNone(t, b.Logs(), rightSecret)
	}
}

func TestNamespacesDoNotMeet(t *testing.T) {
	t.Parallel()
	d := deploy(t)
	other := attach(t, rig.Serve(t, d.nats.URL(), d.redis.URL(), "BELFRY_NAMESPACE=belfry-2"))
	sites := []site{d.site, other}
	for _, s := range sites {
		s.put("tick", `{"every":"1s","payload":%q}`, s.ns)
		s.queue(schemas.VerbPut, string(s.ns), rarely)
	}
	client := redisClient(t, d.redis)
	for _, s := range sites {
		s.awaitSpread(1)
		s.awaitState(string(s.ns), schemas.StateActive)
		names, _ := s.names("", schemas.ListRequest{})
		equalList(t, "names", names, string(s.ns), "tick")
		s.keepsPromise("tick")
		equal(t, "payload", payloadOf(s.live("tick").first()), s.json(s.ns))
		s.awaitCheckpoint(client, []string{"tick"}, time.Time{})
	}
	for _, key := range client.Keys(background, "*").Val() {
		if !strings.HasPrefix(key, "belfry:") && !strings.HasPrefix(key, "belfry-2:") {
			t.Errorf("the Redis key %q is in neither namespace", key)
		}
	}
	d.delete(schemas.VerbDelete, "tick")
	d.must(d.belfry.Stop())
	other.keepsPromise("tick")
}
