//go:build pulumi

package live

// This file sets up a Pulumi project with a backend of files, and drives the pulumi program in it.

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

const (
	serverToken = "example:index/server:Server"

	// The user makes the first one secret, and the schema the second.
	script   = "echo made-up-script"
	password = "made-up-password"
)

// The example provider's release at each schema version. Only the last is linked.
var releases = []string{"0.1.0", "1.0.0", "2.0.0"}

// program describes one server in the words of a schema version.
func program(version int) pulumi.RunFunc {
	secret := pulumi.ToSecret(pulumi.String(script))
	labels := pulumi.ToStringMap(map[string]string{"cost_centre": "research", "teamName": "platform"})
	disk := pulumi.Map{"imageName": pulumi.String("debian")}
	inputs := pulumi.Map{
		"name": pulumi.String("web"), "region": pulumi.String("eu"),
		"adminPassword": pulumi.ToSecret(pulumi.String(password)), "bootDisk": disk,
	}
	if version < 1 {
		inputs["size"], inputs["userData"], inputs["tags"] = pulumi.String("large"), secret, labels
	} else {
		inputs["instanceType"], inputs["startupScript"], inputs["labels"] = pulumi.String("large"), secret, labels
	}
	office, vpn := pulumi.String("10.0.0.0/16"), pulumi.String("10.1.0.0/16")
	if version < 2 {
		inputs["diskGb"], inputs["allows"] = pulumi.Int(20), pulumi.Array{office, vpn}
	} else {
		disk["diskGb"] = pulumi.Int(20)
		inputs["rules"] = pulumi.Array{pulumi.Map{"sourceRange": office}, pulumi.Map{"sourceRange": vpn}}
	}
	return func(ctx *pulumi.Context) error {
		return ctx.RegisterResource(serverToken, "web", inputs, &pulumi.CustomResourceState{}, pulumi.Version(releases[version]))
	}
}

type project struct {
	t *testing.T
	// The user's project, and Pulumi's home and backend.
	folder, home string
	stack        auto.Stack
}

// newProject has one server, created at a schema version.
func newProject(t *testing.T, version int) *project {
	p := &project{t: t, folder: t.TempDir(), home: t.TempDir()}
	for name, value := range map[string]string{
		"PULUMI_HOME": p.home, "PULUMI_BACKEND_URL": "file://" + p.home, "PULUMI_CONFIG_PASSPHRASE": "made-up passphrase",
		"PULUMI_SKIP_UPDATE_CHECK": "true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
		"UPSTATE_FLAGS": "", "UPSTATE_ENABLE": "", "UPSTATE_DISABLE": "", "UPSTATE_SKIPS": "",
	} {
		t.Setenv(name, value)
	}
	p.installPlugins()
	// Given no project, the SDK would point `main`, and so the plugins' working directory, at this folder.
	settings := workspace.Project{Name: "app", Runtime: workspace.NewProjectRuntimeInfo("go", nil)}
	var err error
	p.stack, err = auto.NewStackInlineSource(t.Context(), "dev", "app", program(version), auto.WorkDir(p.folder), auto.Project(settings))
	require.NoError(t, err, "run scripts/test-pulumi")
	p.up(version)
	return p
}

func (p *project) installPlugins() {
	for version, release := range releases {
		name := "oldprovider"
		if version == len(releases)-1 {
			name = "example"
		}
		binary, err := exec.LookPath(name)
		require.NoError(p.t, err, "run scripts/test-pulumi")
		folder := filepath.Join(p.home, "plugins", "resource-example-v"+release)
		launcher := fmt.Sprintf("#!/bin/sh\nEXAMPLE_SCHEMA_VERSION=%d EXAMPLE_RELEASE=%s exec '%s' \"$@\"\n", version, release, binary)
		require.NoError(p.t, os.MkdirAll(folder, 0o700))
		require.NoError(p.t, os.WriteFile(filepath.Join(folder, "pulumi-resource-example"), []byte(launcher), 0o700))
	}
}

// up runs the program of a schema version, and returns what pulumi printed.
func (p *project) up(version int) string {
	p.stack.Workspace().SetProgram(program(version))
	result, err := p.stack.Up(p.t.Context())
	require.NoError(p.t, err)
	return result.StdOut + result.StdErr
}

// try runs a command that needs no program, and returns all that it printed.
func (p *project) try(args ...string) (string, error) {
	command := exec.CommandContext(p.t.Context(), "pulumi", append(args, "--stack", "dev", "--non-interactive")...)
	command.Dir = p.folder
	printed, err := command.CombinedOutput()
	return string(printed), err
}

func (p *project) run(args ...string) string {
	printed, err := p.try(args...)
	require.NoError(p.t, err, printed)
	return printed
}

func (p *project) write(name, contents string) {
	require.NoError(p.t, os.WriteFile(filepath.Join(p.folder, name), []byte(contents), 0o600))
}

func (p *project) export(args ...string) []byte {
	file := filepath.Join(p.t.TempDir(), "stack.json")
	p.run(append([]string{"stack", "export", "--file", file}, args...)...)
	exported, err := os.ReadFile(file)
	require.NoError(p.t, err)
	return exported
}

// parse gives an export, and the resources in it.
func (p *project) parse(exported []byte) (object, []object) {
	var whole object
	require.NoError(p.t, json.Unmarshal(exported, &whole))
	var resources []object
	for _, item := range whole["deployment"].(object)["resources"].([]any) {
		resources = append(resources, item.(object))
	}
	return whole, resources
}

// server is the resource as an export with these arguments has it.
func (p *project) server(args ...string) object {
	_, resources := p.parse(p.export(args...))
	for _, resource := range resources {
		if resource["type"] == serverToken {
			return resource
		}
	}
	require.FailNow(p.t, "the stack has no server")
	return nil
}

// edit changes each stored resource, by export and import.
func (p *project) edit(change func(resource object)) {
	whole, resources := p.parse(p.export())
	for _, resource := range resources {
		change(resource)
	}
	edited, err := json.Marshal(whole)
	require.NoError(p.t, err)
	file := filepath.Join(p.t.TempDir(), "stack.json")
	require.NoError(p.t, os.WriteFile(file, edited, 0o600))
	p.run("stack", "import", "--file", file)
}

// removeDelta leaves a resource as bridges before v3.107 stored it.
func removeDelta(resource object) {
	outputs, _ := resource["outputs"].(object)
	delete(outputs, "__pulumi_raw_state_delta")
}

func requireNoSecret(t *testing.T, where, text string) {
	t.Helper()
	require.False(t, strings.Contains(text, script), "the script is in %s", where)
	require.False(t, strings.Contains(text, password), "the password is in %s", where)
}
