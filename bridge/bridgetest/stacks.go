package bridgetest

// This file finds and reads recorded stacks. No error of a decoder is passed on: it may quote a value.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/pkg/v3/resource/stack"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"upstate/bridge/internal/mapping"
	"upstate/bridge/internal/text"
)

const (
	stackFile    = "stack.json"
	recordRemedy = "record it with `pulumi stack export --show-secrets --file " + stackFile + "`"
)

func findStacks(dir string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() == stackFile {
			files = append(files, filepath.Join(dir, path))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: the folder cannot be searched (%w); pass the folder of the recordings", dir, err)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: there is no %s in or below this folder; %s", dir, stackFile, recordRemedy)
	}
	return files, nil
}

// A record is a resource as the file has it.
type record struct {
	URN                     resource.URN
	Type                    tokens.Type
	ID                      string
	Custom, External        bool
	Inputs, Outputs         map[string]any
	AdditionalSecretOutputs []resource.PropertyKey
}

type deployment struct {
	Resources []record
}

// readStack returns the resources of a package whose stored outputs the provider is ever given.
func readStack(path, pkg string) ([]record, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	source, err := text.Decode(file)
	if err != nil {
		return nil, err
	}
	var whole struct {
		Deployment *deployment
		Checkpoint *struct{ Latest deployment }
	}
	err = json.Unmarshal([]byte(source), &whole)
	if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
		line := 1 + strings.Count(source[:syntax.Offset], "\n")
		return nil, fmt.Errorf("line %d is not valid JSON; %s", line, recordRemedy)
	}
	if whole.Checkpoint != nil {
		whole.Deployment = &whole.Checkpoint.Latest
	}
	if err != nil || whole.Deployment == nil {
		return nil, fmt.Errorf("this is no Pulumi stack; %s", recordRemedy)
	}
	// Pulumi reads an external resource anew from its inputs, and takes a Read with no outputs for an import.
	return slices.DeleteFunc(whole.Deployment.Resources, func(r record) bool {
		return !strings.HasPrefix(string(r.Type), pkg+":") || !r.Custom || r.External || len(r.Outputs) == 0
	}), nil
}

// A state is a resource as Pulumi's engine holds it, with its secrets marked.
type state struct {
	urn             resource.URN
	id              string
	inputs, outputs resource.PropertyMap
	// The outputs that the program asks to be secret.
	secretOutputs []resource.PropertyKey
}

func (r record) open() (*state, error) {
	if !r.URN.IsValid() {
		return nil, fmt.Errorf("this is no URN; %s", recordRemedy)
	}
	outputs, err := openProperties(r.Outputs)
	if err != nil {
		return nil, err
	}
	inputs, err := openProperties(r.Inputs)
	if err != nil {
		return nil, err
	}
	return &state{r.URN, r.ID, inputs, outputs, r.AdditionalSecretOutputs}, nil
}

// version is the recorded schema version, or 0.
func (s *state) version() int {
	meta, _ := mapping.ReadMeta(withoutSecrets(s.outputs))
	return meta.Version
}

func openProperties(recorded map[string]any) (resource.PropertyMap, error) {
	properties := resource.PropertyMap{}
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		var keyless noKey
		err := catchPanic(func() (err error) {
			properties[resource.PropertyKey(name)], err = stack.DeserializePropertyValue(recorded[name], &keyless)
			return err
		})
		if keyless.asked {
			return nil, fmt.Errorf("`%s` holds a sealed secret; use made-up values, and %s", name, recordRemedy)
		}
		if err != nil {
			return nil, fmt.Errorf("`%s` is not a value that Pulumi can read; %s", name, recordRemedy)
		}
	}
	return properties, nil
}

// noKey is a decrypter that only notes that it was needed.
type noKey struct{ asked bool }

func (n *noKey) DecryptValue(context.Context, string) (string, error) {
	n.asked = true
	return "", errors.ErrUnsupported
}

func (n *noKey) BatchDecrypt(context.Context, []string) ([]string, error) {
	n.asked = true
	return nil, errors.ErrUnsupported
}
