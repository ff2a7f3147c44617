package rollout

// This file chooses the flag file.

import (
	_ "embed"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const unnamedFile = "feature-flags.toml"

// A copy of the file at the top of the repository, which is outside this Go module.
//
//go:embed feature-flags.toml
var shipped []byte

// Load reads the file that UPSTATE_FLAGS names, else ./feature-flags.toml if it is upstate's, else
// fallback. A nil fallback stands for the file that upstate ships.
func Load(fallback []byte) (*Flag, error) {
	file, origin, err := find(fallback)
	if err != nil {
		return nil, err
	}
	flag, err := Parse(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	return flag, nil
}

func find(fallback []byte) (file []byte, origin string, err error) {
	if named := os.Getenv("UPSTATE_FLAGS"); named != "" {
		if file, err = readLimited(named); err != nil {
			return nil, "", fmt.Errorf("%w; check UPSTATE_FLAGS", err)
		}
		return file, named, nil
	}
	// A provider runs in its user's project, where this name may be anyone's. Opening a pipe would block.
	if status, err := os.Stat(unnamedFile); err == nil && status.Mode().IsRegular() {
		if file, err := readLimited(unnamedFile); err != nil {
			fmt.Fprintf(os.Stderr, "upstate: warning: %v; the file is passed over\n", err)
		} else if isOurs(file) {
			return file, unnamedFile, nil
		}
	}
	if fallback == nil {
		fallback = shipped
	}
	return fallback, "the provider's default flags", nil
}

// isOurs also claims a broken file that names the flag: to pass over it could undo a kill switch.
func isOurs(file []byte) bool {
	source, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(file))
	named := strings.Contains(source, flagName)
	// Only an escape can spell the key otherwise, so most files of others need no parsing.
	if !named && !strings.Contains(source, `\`) {
		return false
	}
	_, document, err := decode(file)
	if err != nil {
		return named
	}
	return document[flagName] != nil
}

// readLimited reads one byte more than Parse accepts, so that it can refuse a larger file.
func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxBytes+1))
}
