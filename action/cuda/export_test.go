package cuda

// OpenNVRTC returns a function that compiles a source for an H100, with no need of a driver.
func OpenNVRTC() (func(source string) ([]byte, error), error) {
	const newestDriver = 13
	c, err := openCompiler("", newestDriver)
	return func(source string) ([]byte, error) { return c.build(source, options(90)) }, err
}
