package rig

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
)

// NATSConfig describes a NATS server or cluster, with JetStream on files.
type NATSConfig struct {
	// Nodes is 1 if zero.
	Nodes int
	// Config is added at the top level of each node's configuration, and
	// JetStream and Cluster inside the blocks of those names.
	Config, JetStream, Cluster string
}

// NATS is a running server or cluster.
type NATS struct{ Nodes []*Node }

// Node is one nats-server process. It keeps its ports and files across restarts.
type Node struct {
	Process
	// Name is the server's name, as JetStream gives it for a leader.
	Name              string
	Port, MonitorPort int
	// StoreDir holds JetStream's files.
	StoreDir    string
	clusterPort int
}

// StartNATS starts the nodes with their files under dir, and waits until
// JetStream is ready. The binary is the module's own, unless EnvNATSServer names another.
func StartNATS(dir string, cfg NATSConfig) (*NATS, error) {
	binary, err := natsBinary()
	if err != nil {
		return nil, err
	}
	n := &NATS{}
	var routes []string
	for i := range max(cfg.Nodes, 1) {
		node := &Node{Name: fmt.Sprintf("nats-%d", i)}
		if err := fillPorts(&node.Port, &node.MonitorPort, &node.clusterPort); err != nil {
			return nil, err
		}
		base := filepath.Join(dir, node.Name)
		node.Path, node.Args, node.LogFile, node.StoreDir = binary, []string{"-c", base + ".conf"}, base+".log", base
		routes = append(routes, "nats://"+Addr(node.clusterPort))
		n.Nodes = append(n.Nodes, node)
	}
	for _, node := range n.Nodes {
		if err = writeFile(node.StoreDir+".conf", node.config(cfg, routes)); err == nil {
			err = node.Start()
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		err = n.WaitReady()
	}
	if err != nil {
		n.Kill()
		return nil, err
	}
	return n, nil
}

func (n *Node) config(cfg NATSConfig, routes []string) string {
	text := fmt.Sprintf("server_name: %s\nlisten: %s\nhttp: %s\nlame_duck_grace_period: 1s\nlame_duck_duration: 30s\njetstream {\nstore_dir: %q\n%s\n}\n",
		n.Name, Addr(n.Port), Addr(n.MonitorPort), n.StoreDir, cfg.JetStream)
	if len(routes) > 1 {
		text += fmt.Sprintf("cluster {\nname: rig\nlisten: %s\nroutes: [%s]\n%s\n}\n", Addr(n.clusterPort), strings.Join(routes, ", "), cfg.Cluster)
	}
	return text + cfg.Config + "\n"
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// URL lists every node, separated by commas.
func (n *NATS) URL() string {
	urls := make([]string, len(n.Nodes))
	for i, node := range n.Nodes {
		urls[i] = node.URL()
	}
	return strings.Join(urls, ",")
}

// WaitReady waits for every node.
func (n *NATS) WaitReady() error {
	for _, node := range n.Nodes {
		if err := node.WaitReady(); err != nil {
			return err
		}
	}
	return nil
}

// Start starts every node again and waits until all are ready.
func (n *NATS) Start() error {
	for _, node := range n.Nodes {
		if err := node.Start(); err != nil {
			return err
		}
	}
	return n.WaitReady()
}

// Stop shuts every node down cleanly.
func (n *NATS) Stop() (err error) {
	for _, node := range n.Nodes {
		err = errors.Join(err, node.Stop())
	}
	return err
}

// Kill ends every node with kill -9.
func (n *NATS) Kill() {
	for _, node := range n.Nodes {
		node.Kill()
	}
}

// URL is where clients connect.
func (n *Node) URL() string { return "nats://" + Addr(n.Port) }

// WaitReady waits until the node's JetStream has a leader and its streams are current.
func (n *Node) WaitReady() error {
	return n.await(func() error {
		_, err := Get("http://" + Addr(n.MonitorPort) + "/healthz")
		return err
	})
}

// Restart stops the node cleanly if it is running, starts it and waits until it is ready.
func (n *Node) Restart() error {
	if n.Running() {
		if err := n.Stop(); err != nil {
			return err
		}
	}
	if err := n.Start(); err != nil {
		return err
	}
	return n.WaitReady()
}

// LameDuck has the node give up its leaderships and clients, and waits for it to exit.
func (n *Node) LameDuck() error {
	n.Signal(syscall.SIGUSR2)
	return n.Wait()
}

// Get fetches a page from a server on loopback. Any status but 200 is an error.
func Get(url string) ([]byte, error) {
	client := http.Client{Timeout: 10 * time.Second}
	resp, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, resp.Status, body)
	}
	return body, err
}

// Dial connects to NATS, and reconnects quickly and for ever.
func Dial(url string, opts ...nats.Option) (*nats.Conn, error) {
	patient := []nats.Option{nats.MaxReconnects(-1), nats.ReconnectWait(50 * time.Millisecond), nats.Timeout(10 * time.Second)}
	return nats.Connect(url, append(patient, opts...)...)
}
