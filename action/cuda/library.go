package cuda

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/ebitengine/purego"
)

// load opens a shared library, and sets each field of a struct of functions to the C function
// that has its name after the prefix, or else the name in its tag.
func load(file, prefix string, functions any) error {
	handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	for field, function := range reflect.ValueOf(functions).Elem().Fields() {
		name := cmp.Or(field.Tag.Get("c"), prefix+field.Name)
		address, err := purego.Dlsym(handle, name)
		if err != nil {
			return fmt.Errorf("%s is too old: it has no %s", file, name)
		}
		purego.RegisterFunc(function.Addr().Interface(), address)
	}
	return nil
}
