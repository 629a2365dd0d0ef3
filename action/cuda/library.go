package cuda

import (
	"fmt"

	"github.com/ebitengine/purego"
)

// load opens a shared library, and sets each Go function to the C function of its name.
func load(file string, functions map[string]any) error {
	handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	for name, function := range functions {
		address, err := purego.Dlsym(handle, name)
		if err != nil {
			return fmt.Errorf("%s is too old: it has no %s", file, name)
		}
		purego.RegisterFunc(function, address)
	}
	return nil
}
