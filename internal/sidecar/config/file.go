package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Version is the format that this build reads and writes.
const Version = 1

// Marshal renders c. Equal configs give equal bytes.
func (c *Config) Marshal() ([]byte, error) {
	data, err := json.MarshalIndent(c, "", "  ")
	return append(data, '\n'), err
}

// ComputeRevision names the content of a config file.
func ComputeRevision(file []byte) string {
	sum := sha256.Sum256(file)
	return hex.EncodeToString(sum[:6])
}

// Parse reads a config file. An unknown field is an error: enforcing part of a policy would be a are.
func Parse(file []byte) (*Config, error) {
	var c Config
	if err := jsonv2.Unmarshal(file, &c, jsonv2.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("this sidecar cannot read the config (if the operator is newer, restart the pod): %w", err)
	}
	if c.Version != Version {
		return nil, fmt.Errorf("the config has format version %d, and this sidecar reads %d: restart the pod", c.Version, Version)
	}
	if err := c.checkShape(); err != nil {
		return nil, fmt.Errorf("the config is invalid: %w", err)
	}
	return &c, nil
}

// checkShape checks the sidecar's invariants in a file that was edited by hand. Package policy validates policies.
func (c *Config) checkShape() error {
	if len(c.Providers) == 0 || c.Retry.MaxAttempts < 1 || c.Breaker.FailureThreshold < 1 || c.Breaker.RecoveryTime <= 0 {
		return errors.New("it needs providers, retry and circuitBreaker")
	}
	for _, provider := range c.Providers {
		if provider.Type.Spec() == nil {
			return fmt.Errorf("provider %q has the unknown type %q", provider.Name, provider.Type)
		}
	}
	named := slices.Clone(c.Intercept)
	for _, chain := range c.Chains {
		if len(chain.Targets) == 0 {
			return fmt.Errorf("chain %q has no targets", chain.Name)
		}
		for _, target := range chain.Targets {
			named = append(named, target.Provider)
		}
	}
	for _, name := range named {
		if c.FindProvider(name) == nil {
			return fmt.Errorf("it names the unknown provider %q", name)
		}
	}
	return nil
}

// FindProvider returns the provider of that name, or nil.
func (c *Config) FindProvider(name string) *Provider {
	for i := range c.Providers {
		if c.Providers[i].Name == name {
			return &c.Providers[i]
		}
	}
	return nil
}

// Duration is a time.Duration that is written as text, such as "1m30s".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
