// Package provider is a small Terraform provider and its Pulumi mapping. It knows nothing of
// upstate. Its servers exist only in the state.
package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	sdkv2 "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim/sdk-v2"
)

// Info maps the provider, with server as its one resource, to Pulumi.
func Info(server *schema.Resource) tfbridge.ProviderInfo {
	resources := map[string]*schema.Resource{"example_server": server}
	return tfbridge.ProviderInfo{
		Name:      "example",
		Version:   "2.0.0",
		P:         sdkv2.NewProvider(&schema.Provider{ResourcesMap: resources}),
		Resources: map[string]*tfbridge.ResourceInfo{"example_server": {Tok: "example:index/server:Server"}},
	}
}

// Server is example_server as it is now.
func Server() *schema.Resource {
	return ServerAt(2)
}

// ServerAt is example_server as it was at schema version 0, 1 or 2.
func ServerAt(version int) *schema.Resource {
	nothing := func(context.Context, *schema.ResourceData, any) diag.Diagnostics { return nil }
	server := &schema.Resource{
		SchemaVersion: version,
		Schema:        schemaAt(version),
		CreateContext: func(_ context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.SetId(ID(version, d.Get("region").(string), d.Get("name").(string)))
			return nil
		},
		ReadContext:   nothing,
		UpdateContext: nothing,
		DeleteContext: nothing,
		Importer:      &schema.ResourceImporter{StateContext: schema.ImportStatePassthroughContext},
	}
	for from, upgrade := range []schema.StateUpgradeFunc{renameArguments, restructure}[:version] {
		old := schema.Resource{Schema: schemaAt(from)}
		server.StateUpgraders = append(server.StateUpgraders,
			schema.StateUpgrader{Version: from, Type: old.CoreConfigSchema().ImpliedType(), Upgrade: upgrade})
	}
	return server
}

// ID is the id that a server gets at a schema version.
func ID(version int, region, name string) string {
	if version < 2 {
		return name
	}
	return region + "/" + name
}

func schemaAt(version int) map[string]*schema.Schema {
	optional := func(of schema.ValueType, element any) *schema.Schema {
		return &schema.Schema{Type: of, Optional: true, Elem: element}
	}
	text, element := optional(schema.TypeString, nil), &schema.Schema{Type: schema.TypeString}
	disk := map[string]*schema.Schema{"image_name": text}
	attributes := map[string]*schema.Schema{
		"name":           {Type: schema.TypeString, Required: true},
		"region":         {Type: schema.TypeString, Required: true},
		"admin_password": {Type: schema.TypeString, Optional: true, Sensitive: true},
		"boot_disk":      {Type: schema.TypeList, Optional: true, MaxItems: 1, Elem: &schema.Resource{Schema: disk}},
	}
	if version < 1 {
		attributes["size"], attributes["user_data"] = text, text
		attributes["tags"] = optional(schema.TypeMap, element)
	} else {
		attributes["instance_type"], attributes["startup_script"] = text, text
		attributes["labels"] = optional(schema.TypeMap, element)
	}
	if version < 2 {
		attributes["disk_gb"] = optional(schema.TypeInt, nil)
		attributes["allow"] = optional(schema.TypeList, element)
	} else {
		disk["disk_gb"] = optional(schema.TypeInt, nil)
		rule := map[string]*schema.Schema{"source_range": text}
		attributes["rule"] = optional(schema.TypeList, &schema.Resource{Schema: rule})
	}
	return attributes
}

func renameArguments(_ context.Context, state map[string]any, _ any) (map[string]any, error) {
	for old, name := range map[string]string{"size": "instance_type", "user_data": "startup_script", "tags": "labels"} {
		state[name] = state[old]
		delete(state, old)
	}
	return state, nil
}

func restructure(_ context.Context, state map[string]any, _ any) (map[string]any, error) {
	if size := state["disk_gb"]; size != nil {
		disks, _ := state["boot_disk"].([]any)
		if len(disks) == 0 {
			disks = []any{map[string]any{}}
		}
		disks[0].(map[string]any)["disk_gb"] = size
		state["boot_disk"] = disks
	}
	rules := []any{}
	allowed, _ := state["allow"].([]any)
	for _, source := range allowed {
		rules = append(rules, map[string]any{"source_range": source})
	}
	state["rule"] = rules
	state["id"] = fmt.Sprintf("%s/%s", state["region"], state["id"])
	delete(state, "disk_gb")
	delete(state, "allow")
	return state, nil
}
