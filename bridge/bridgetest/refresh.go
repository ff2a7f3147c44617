package bridgetest

// This file does the part of Pulumi's engine in a refresh.

import (
	"context"
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"upstate/bridge/internal/engine"
	"upstate/bridge/internal/mapping"
	"upstate/bridge/internal/probe"
)

// A refresh is what happened to one resource under one value of the flag.
type refresh struct {
	// What the link did.
	probe.Probe
	token  mapping.Token
	before *state

	// The version in the state once all hooks had run.
	passedOn int
	// It had none, and the bridge took it to be current.
	byLegacyRule bool
	// What the provider's own upgraders did.
	ownSteps []span
	// The Plugin Framework found none for that version.
	lacksUpgrader bool

	// One of these two is set. The error may quote values.
	after   *state
	failure error
}

func (p *provider) refresh(ctx context.Context, token mapping.Token, stored *state, zeroDefault bool) *refresh {
	run := &refresh{token: token, before: stored}
	run.ZeroDefault = zeroDefault
	run.failure = catchPanic(func() error {
		server, err := p.serve(ctx, run)
		if err != nil {
			return err
		}
		if _, err := server.Configure(ctx, &rpc.ConfigureRequest{AcceptSecrets: true, Args: &structpb.Struct{}}); err != nil {
			return err
		}
		run.after, err = read(run.Into(ctx), server, token, stored)
		return err
	})
	return run
}

func read(ctx context.Context, server rpc.ResourceProviderServer, token mapping.Token, stored *state) (*state, error) {
	// The bridge does not accept secrets, so the engine unwraps them.
	outputs, outputsErr := plugin.MarshalProperties(stored.outputs, plugin.MarshalOptions{})
	inputs, inputsErr := plugin.MarshalProperties(stored.inputs, plugin.MarshalOptions{})
	if err := errors.Join(outputsErr, inputsErr); err != nil {
		return nil, err
	}
	// Under an alias, a resource reaches the provider with the token that it has now.
	urn := resource.NewURN(stored.urn.Stack(), stored.urn.Project(), "", token.Info.Tok, stored.urn.Name())
	response, err := server.Read(ctx, &rpc.ReadRequest{Id: stored.id, Urn: string(urn), Properties: outputs, Inputs: inputs})
	if err != nil {
		return nil, err
	}
	if len(response.GetProperties().GetFields()) == 0 {
		return nil, errors.New("the upgraded state is empty or has no id, so a refresh would drop the resource")
	}

	after, keep := *stored, plugin.MarshalOptions{KeepSecrets: true}
	after.outputs, outputsErr = plugin.UnmarshalProperties(response.GetProperties(), keep)
	after.inputs, inputsErr = plugin.UnmarshalProperties(response.GetInputs(), keep)
	if err := errors.Join(outputsErr, inputsErr); err != nil {
		return nil, err
	}
	restoreByName(after.inputs, stored.inputs)
	restoreByName(after.outputs, stored.outputs)
	for _, name := range stored.secretOutputs {
		conceal(after.outputs, name)
	}
	for name, input := range after.inputs {
		if input.IsSecret() {
			conceal(after.outputs, name)
		}
	}
	return &after, nil
}

// restoreByName makes secret what has the name of a property that held a secret. Like the engine,
// it looks into objects, but takes a list as a whole.
func restoreByName(now, old resource.PropertyMap) {
	for name, value := range now {
		if value.IsObject() && old[name].IsObject() {
			restoreByName(value.ObjectValue(), old[name].ObjectValue())
		} else if old[name].ContainsSecrets() {
			conceal(now, name)
		}
	}
}

func conceal(properties resource.PropertyMap, name resource.PropertyKey) {
	if value, has := properties[name]; has && name != "id" && !value.IsSecret() {
		properties[name] = resource.MakeSecret(value)
	}
}

func withoutSecrets(properties resource.PropertyMap) resource.PropertyMap {
	var through engine.Codec
	return through.Decode(through.Encode(resource.NewObjectProperty(properties))).ObjectValue()
}

func catchPanic(work func() error) (err error) {
	defer panicAsError(&err)
	return work()
}

// panicAsError works only when it is deferred.
func panicAsError(err *error) {
	if reason := recover(); reason != nil {
		*err = fmt.Errorf("panic: %v", reason)
	}
}
