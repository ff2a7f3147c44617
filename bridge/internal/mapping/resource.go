// Package mapping reads what a ProviderInfo says about its resources: their Terraform types, their
// versions, and the names and shapes that Pulumi gives their attributes.
package mapping

import (
	"reflect"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim"
	sdkv2 "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim/sdk-v2"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// Package is the name that states know the provider by. info.Name is the Terraform provider's,
// which may be another, such as google-beta for gcp.
func Package(info *tfbridge.ProviderInfo) string {
	for _, resourceInfo := range info.Resources {
		if resourceInfo != nil && resourceInfo.Tok != "" {
			pkg, _, _ := strings.Cut(string(resourceInfo.Tok), ":")
			return pkg
		}
	}
	return info.Name
}

// A Resource is one entry of ProviderInfo.Resources.
type Resource struct {
	// The Terraform type. For the old token of a renamed resource, this is not the entry's key.
	Type      string
	Version   int
	Framework bool
	Fields    func() Fields
}

// Describe returns nil if the Terraform provider has no resource under that key.
func Describe(provider shim.Provider, key string, info *tfbridge.ResourceInfo) *Resource {
	tf, ok := provider.ResourcesMap().GetOk(key)
	if !ok || info == nil {
		return nil
	}
	r := &Resource{Type: key, Version: tf.SchemaVersion()}
	// RenameResourceWithAlias lists a resource again as TYPE_legacy, but real types have such names too.
	if original, suffixed := strings.CutSuffix(key, tfbridge.RenamedEntitySuffix); suffixed {
		if other, ok := provider.ResourcesMap().GetOk(original); ok && areOneResource(tf, other) {
			r.Type = original
		}
	}
	r.Framework = isFramework(provider, r.Type)
	r.Fields = sync.OnceValue(func() Fields { return fieldsOf(tf.Schema(), info.Fields, r.Framework) })
	return r
}

func areOneResource(a, b shim.Resource) bool {
	// The SDK's shim wraps a resource anew each time that it is asked.
	if inner := SDKResource(a); inner != nil {
		return inner == SDKResource(b)
	}
	return reflect.ValueOf(a).Comparable() && a == b
}

// SDKResource is the SDKv2 resource behind a shim, or nil for another kind.
func SDKResource(tf shim.Resource) *schema.Resource {
	// The shim has no accessor, but it unwraps a resource that is added to a provider.
	holder := &schema.Provider{ResourcesMap: map[string]*schema.Resource{}}
	sdkv2.NewProvider(holder).ResourcesMap().Set("", tf)
	return holder.ResourcesMap[""]
}

func isFramework(provider shim.Provider, resourceType string) bool {
	if muxed, ok := provider.(interface{ ResourceIsPF(string) bool }); ok {
		return muxed.ResourceIsPF(resourceType)
	}
	_, ok := provider.(pf.ShimProvider)
	return ok
}

// IsGated reports whether it is the flag that says which version these outputs are at.
func (r *Resource) IsGated(outputs resource.PropertyMap) bool {
	_, hasDelta := outputs[DeltaKey]
	return r.Version > 0 && !r.Framework && !hasDelta && !outputs[MetaKey].IsString()
}

// IsState tells stored outputs from the inputs that Check, import and get pass to the same hook.
//
// Outputs need not have an id or a __meta: a Plugin Framework resource at version 0 may have
// neither. And inputs may have an id, if the schema lets one be set.
func (r *Resource) IsState(props resource.PropertyMap) bool {
	if props.HasValue(MetaKey) || props.HasValue(DeltaKey) {
		return true
	}
	if _, isInput := props[DefaultsKey]; isInput {
		return false
	}
	if props.HasValue("id") {
		return true
	}
	for _, field := range r.Fields() {
		if field.outputOnly && props.HasValue(resource.PropertyKey(field.Name)) {
			return true
		}
	}
	return false
}
