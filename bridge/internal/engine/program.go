package engine

// This file compiles the module, and passes one message to it.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

const memoryLimitPages = 1 << 14 // 1 GiB

// A program gives each call an instance of its own. So calls may run at once, an instance that
// traps is never used again, and no resource's secrets outlive its call.
type program struct {
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

func compile(ctx context.Context, module []byte) (*program, error) {
	config := wazero.NewRuntimeConfig().WithCloseOnContextDone(true).WithMemoryLimitPages(memoryLimitPages)
	runtime := wazero.NewRuntimeWithConfig(ctx, config)
	compiled, err := runtime.CompileModule(ctx, module)
	if err != nil {
		return nil, errors.Join(unusable(err), runtime.Close(ctx))
	}
	for _, name := range exports {
		if export := compiled.ExportedFunctions()[name]; export == nil || len(export.ResultTypes()) != 1 {
			return nil, errors.Join(lacks(name), runtime.Close(ctx))
		}
	}
	return &program{runtime, compiled}, nil
}

func (p *program) call(ctx context.Context, message call) (answer, error) {
	request, err := json.Marshal(message)
	if err != nil {
		return answer{}, err
	}
	instance, err := p.runtime.InstantiateModule(ctx, p.module, wazero.NewModuleConfig().WithName(""))
	if err != nil {
		return answer{}, fmt.Errorf("the module does not start: %w", err)
	}
	defer instance.Close(ctx)

	response, ok := exchange(ctx, instance, request)
	if !ok {
		return answer{}, explainTrap(ctx, instance)
	}
	var result answer
	if json.Unmarshal(response, &result) != nil || result.Interface != interfaceVersion {
		return answer{}, fmt.Errorf("the module does not speak interface %d; build it again", interfaceVersion)
	}
	if result.Error != "" {
		return answer{}, refusal(result.Error)
	}
	return result, nil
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
