package provider

import (
	"slices"
	"strings"
)

// minKeyLength is well under the length of any vendor's key, and over that of placeholders such as EMPTY.
const minKeyLength = 20

// Vendor is a seller of models, as far as its hosts and the format of its keys identify it.
type Vendor struct {
	Name string
	// domains are its own, subdomains included.
	domains []string
	// keyPrefixes begin only its keys.
	keyPrefixes []string
}

// The vendors that have a provider type.
var (
	anthropicVendor = &Vendor{"Anthropic", []string{"api.anthropic.com"}, []string{"sk-ant-"}}
	openAIVendor    = &Vendor{"OpenAI", []string{"api.openai.com"}, []string{"sk-proj-", "sk-svcacct-", "sk-admin-"}}
	googleVendor    = &Vendor{"Google", []string{"generativelanguage.googleapis.com"}, []string{"AIza"}}
	azureVendor     = &Vendor{"Azure", []string{"openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"}, nil}
)

// hexKeyVendors issue keys of one format: sk- and 32 hexadecimal digits.
var hexKeyVendors = &Vendor{"DeepSeek or Alibaba Cloud", []string{"api.deepseek.com", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"}, nil}

var vendors = []*Vendor{
	anthropicVendor, openAIVendor, googleVendor, azureVendor, hexKeyVendors,
	{"Groq", []string{"api.groq.com"}, []string{"gsk_"}},
	{"OpenRouter", []string{"openrouter.ai"}, []string{"sk-or-v1-"}},
	{"xAI", []string{"api.x.ai"}, []string{"xai-"}},
	{"Cerebras", []string{"api.cerebras.ai"}, []string{"csk-"}},
	{"Fireworks", []string{"api.fireworks.ai"}, []string{"fw_"}},
	{"Together", []string{"api.together.xyz", "api.together.ai"}, []string{"tgp_v1_"}},
	{"Perplexity", []string{"api.perplexity.ai"}, []string{"pplx-"}},
	{"NVIDIA", []string{"api.nvidia.com"}, []string{"nvapi-"}},
	{"Mistral", []string{"api.mistral.ai"}, nil},
	// Their routers pass other vendors' keys on, or have many hosts, so only their keys identify them.
	{"Hugging Face", nil, []string{"hf_"}},
	{"Vercel", nil, []string{"vck_"}},
	{"GitHub", nil, []string{"ghp_", "github_pat_"}},
	{"Amazon Bedrock", nil, []string{"ABSK", "bedrock-api-key-"}},
}

// FindVendorByHost returns the vendor whose own host this is, or nil.
func FindVendorByHost(hostname string) *Vendor {
	hostname = "." + strings.ToLower(strings.TrimSuffix(hostname, "."))
	for _, vendor := range vendors {
		if slices.ContainsFunc(vendor.domains, func(domain string) bool { return strings.HasSuffix(hostname, "."+domain) }) {
			return vendor
		}
	}
	return nil
}

// FindVendorByKey returns the vendor that issued a key, or nil. Vendors change their formats, so nil says nothing.
func FindVendorByKey(key string) *Vendor {
	if digits, ok := strings.CutPrefix(key, "sk-"); ok && len(digits) == 32 && strings.Trim(digits, "0123456789abcdef") == "" {
		return hexKeyVendors
	}
	for _, vendor := range vendors {
		if slices.ContainsFunc(vendor.keyPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			return vendor
		}
	}
	return nil
}

// IsPlaceholderKey reports whether a key is too short to be any vendor's.
func IsPlaceholderKey(key string) bool { return len(key) < minKeyLength }
