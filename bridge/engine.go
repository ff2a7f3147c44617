package bridge

// This file runs the module. docs/wasm-interface.md describes its exports and messages.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

const (
	interfaceVersion = 1
	memoryLimitPages = 1 << 14 // 1 GiB
)

type call struct {
	Interface int          `json:"interface"`
	Start     *startCall   `json:"start,omitempty"`
	Upgrade   *upgradeCall `json:"upgrade,omitempty"`
}

type startCall struct {
	Provider string `json:"provider"`
	Release  string `json:"release"`
	Flags    []byte `json:"flags"`
	Enable   string `json:"enable"`
	Disable  string `json:"disable"`
}

type upgradeCall struct {
	Provider     string           `json:"provider"`
	ResourceType string           `json:"resource_type"`
	Target       int              `json:"target"`
	Framework    bool             `json:"framework"`
	ZeroDefault  bool             `json:"zero_default,omitempty"`
	Seed         []byte           `json:"seed,omitempty"`
	Fields       map[string]field `json:"fields"`
	Outputs      any              `json:"outputs"`
}

type answer struct {
	Interface int    `json:"interface"`
	Error     string `json:"error"`
	InFlags   bool   `json:"in_flags"`

	// To start.
	ZeroDefault   bool     `json:"zero_default"`
	ByStage       bool     `json:"by_stage"`
	Reason        string   `json:"reason"`
	ResourceTypes []string `json:"resource_types"`

	// To upgrade.
	Outcome    string         `json:"outcome"`
	Outputs    map[string]any `json:"outputs"`
	NewSecrets []string       `json:"new_secrets"`
}

// A refusal is an error that the engine itself reports. It never holds a value.
type refusal struct {
	message string
	inFlags bool
}

func (r *refusal) Error() string { return r.message }

// An engine gives each call an instance of its own. So calls may run at once, an instance that
// traps is never used again, and no resource's secrets outlive its call.
type engine struct {
	module []byte
	// Machine code, made when the first upgrade is due: most runs have none.
	compiled func() (*program, error)
}

func newEngine(module []byte) *engine {
	return &engine{module: module, compiled: sync.OnceValues(func() (*program, error) {
		return load(context.Background(), module, wazero.NewRuntimeConfig().WithCloseOnContextDone(true))
	})}
}

// start is interpreted, which for one small call is many times faster than compiling.
func (e *engine) start(ctx context.Context, start startCall) (*answer, error) {
	interpreted, err := load(ctx, e.module, wazero.NewRuntimeConfigInterpreter())
	if err != nil {
		return nil, err
	}
	defer interpreted.runtime.Close(ctx)
	return interpreted.call(ctx, call{Interface: interfaceVersion, Start: &start})
}

func (e *engine) upgrade(ctx context.Context, upgrade upgradeCall) (*answer, error) {
	compiled, err := e.compiled()
	if err != nil {
		return nil, err
	}
	upgrade.Seed = make([]byte, 32)
	rand.Read(upgrade.Seed) // It never fails.
	return compiled.call(ctx, call{Interface: interfaceVersion, Upgrade: &upgrade})
}

type program struct {
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

func load(ctx context.Context, module []byte, config wazero.RuntimeConfig) (*program, error) {
	const remedy = "build it with upstate_wasm::export! for wasm32-unknown-unknown"
	runtime := wazero.NewRuntimeWithConfig(ctx, config.WithMemoryLimitPages(memoryLimitPages))
	compiled, err := runtime.CompileModule(ctx, module)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the module is not usable (%w); %s", err, remedy), runtime.Close(ctx))
	}
	for _, name := range []string{"upstate_input", "upstate_call", "upstate_last_step"} {
		if export := compiled.ExportedFunctions()[name]; export == nil || len(export.ResultTypes()) != 1 {
			return nil, errors.Join(fmt.Errorf("the module lacks %s; %s", name, remedy), runtime.Close(ctx))
		}
	}
	return &program{runtime, compiled}, nil
}

func (p *program) call(ctx context.Context, message call) (*answer, error) {
	request, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	instance, err := p.runtime.InstantiateModule(ctx, p.module, wazero.NewModuleConfig().WithName(""))
	if err != nil {
		return nil, fmt.Errorf("the module does not start: %w", err)
	}
	defer instance.Close(ctx)

	response, ok := exchange(ctx, instance, request)
	if !ok {
		return nil, explainTrap(ctx, instance)
	}
	var result answer
	if json.Unmarshal(response, &result) != nil || result.Interface != interfaceVersion {
		return nil, fmt.Errorf("the module does not speak interface %d; build it again", interfaceVersion)
	}
	if result.Error != "" {
		return nil, &refusal{result.Error, result.InFlags}
	}
	return &result, nil
}

func exchange(ctx context.Context, instance api.Module, request []byte) ([]byte, bool) {
	input, err := instance.ExportedFunction("upstate_input").Call(ctx, uint64(len(request)))
	if err != nil || !instance.Memory().Write(uint32(input[0]), request) {
		return nil, false
	}
	output, err := instance.ExportedFunction("upstate_call").Call(ctx)
	if err != nil {
		return nil, false
	}
	return instance.Memory().Read(uint32(output[0]>>32), uint32(output[0]))
}

func explainTrap(ctx context.Context, instance api.Module) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	step, err := instance.ExportedFunction("upstate_last_step").Call(ctx)
	if err == nil && int64(step[0]) >= 0 {
		return fmt.Errorf("the step from schema version %d panicked; the state is unchanged", step[0])
	}
	return errors.New("the module panicked before any step; check that its registry builds")
}
