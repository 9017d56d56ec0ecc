package rig

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// RedisConfig describes a Redis server. By default it saves nothing unless
// told to SAVE, so a restart empties it or rolls it back to the last SAVE.
type RedisConfig struct {
	// Port is a free one if zero.
	Port int
	// Config is appended to the configuration file, where later lines win.
	Config string
	// Args follow the file's name, such as "--sentinel".
	Args []string
}

// Redis is one redis-server process. It keeps its port and files across restarts.
type Redis struct {
	Process
	Port int
}

// StartRedis starts redis-server, or the binary that EnvRedisServer names, with
// its files in dir, and waits until it listens.
func StartRedis(dir string, cfg RedisConfig) (*Redis, error) {
	binary, err := exec.LookPath(redisProgram())
	if err != nil {
		return nil, fmt.Errorf("install Redis, or name its binary in %s: %w", EnvRedisServer, err)
	}
	r := &Redis{Port: cfg.Port}
	if err := fillPorts(&r.Port); err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "redis.conf")
	text := fmt.Sprintf("bind 127.0.0.1\nport %d\ndir %q\nsave \"\"\n%s\n", r.Port, dir, cfg.Config)
	if err := writeFile(file, text); err != nil {
		return nil, err
	}
	r.Path, r.Args, r.LogFile = binary, append([]string{file}, cfg.Args...), filepath.Join(dir, "redis.log")
	if err := r.Restart(); err != nil {
		r.Kill()
		return nil, err
	}
	return r, nil
}

// Addr is the host and port.
func (r *Redis) Addr() string { return Addr(r.Port) }

// URL is the value for BELFRY_REDIS_URL.
func (r *Redis) URL() string { return "redis://" + r.Addr() }

// Restart kills the server if it is running, starts it and waits until it listens.
func (r *Redis) Restart() error {
	r.Kill()
	if err := r.Start(); err != nil {
		return err
	}
	return r.await(func() error { return listening(r.Port) })
}
