package program

// An Opcode is an operation. Below, a, b and c are its arguments and k its coefficients.
type Opcode uint8

// The operations.
const (
	Combine    Opcode = iota // Σ k_i a_i; a real result takes the real part of a complex a_i
	Mix                      // Σ (k_2i Re a_i + i k_2i+1 Im a_i); without Add it has a constant too, whose k follows those of the most terms there can be
	Adjoint                  // k a†
	Mul                      // a·b: two matrices, two complex numbers, or a complex number and a matrix
	Staple                   // a·b·c†, or a†·b·c, of matrices in SU(3)
	Trace                    // tr a·b
	ReTrace                  // k Re tr a·b
	Dot                      // k Σ a·b over the stored reals
	Fill                     // the real k
	Tangent                  // a·b, of an algebra element and a matrix
	Project                  // k_0 Re tr(T^a a·b†), plus k_1 c if there is a c
	Exp                      // exp(k a)·b
	Unitarize                // a, put back on the group
	Angle                    // arg det a
	Choose                   // a where c is positive, and else b
	Gaussian                 // independent normal numbers
	Haar                     // a Haar-distributed matrix
	Accept                   // 1 with probability exp a, and else 0
	Heatbath                 // a, redrawn with the weight exp(k_0 Re tr a·b†), in its subgroups from the last if there is a k_1 that is not 0
	Overrelax                // a, reflected so that Re tr a·b† is kept
	Pull                     // a, moved up the slope of Re tr a·b†, in the reverse order if k_0 is not 0; output Tag gains the log of the Jacobian
	Store                    // a, into a field
	Accumulate               // adds the real a to output Tag
)

// properties are what the compiler and the back ends must know of an operation, beside how to compute it.
type properties struct {
	adds    bool // it can add to its result, and so be any term of a sum
	linear  bool // the terms of a sum that have it make one instruction
	product bool // on matrices it costs a matrix product
	inPlace bool // its result may overwrite an argument
	random  bool
}

// operations gives the properties of each opcode. One that is missing has none.
var operations = map[Opcode]properties{
	Combine:   {adds: true, linear: true},
	Mix:       {adds: true, linear: true},
	Adjoint:   {adds: true},
	Mul:       {adds: true, product: true},
	Staple:    {adds: true, product: true},
	Trace:     {adds: true},
	ReTrace:   {adds: true},
	Dot:       {adds: true},
	Tangent:   {product: true},
	Project:   {product: true, inPlace: true},
	Exp:       {inPlace: true},
	Unitarize: {inPlace: true},
	Choose:    {inPlace: true},
	Gaussian:  {random: true},
	Haar:      {random: true},
	Accept:    {random: true},
	Heatbath:  {random: true},
}

// Adds reports whether the operation can add to its result.
func (op Opcode) Adds() bool { return operations[op].adds }

// Random reports whether the operation draws random numbers.
func (op Opcode) Random() bool { return operations[op].random }
