package comm

// For the tests that need commtest, which imports this package.
const MaxTag = maxTag

var (
	Conform        = conform
	ExpectInt      = expect[int]
	AllCPUs        = allCPUs
	AffinityShare  = affinityShare
	DefaultThreads = defaultThreads
	ConfinedToCore = confinedToCore
)
