package sampler

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
)

// Origin identifies a configuration by its observables, in so few digits that all kernels agree on them.
func Origin(observables []float64) string { return fmt.Sprintf("%.6g", observables) }

// Numbers are float64 values that JSON keeps bit for bit, NaN included.
type Numbers []float64

// MarshalJSON gives the bytes in base 64.
func (n Numbers) MarshalJSON() ([]byte, error) {
	bytes, err := binary.Append(nil, binary.LittleEndian, []float64(n))
	if err != nil {
		return nil, err
	}
	return json.Marshal(bytes)
}

// UnmarshalJSON reads them back.
func (n *Numbers) UnmarshalJSON(text []byte) error {
	var bytes []byte
	if err := json.Unmarshal(text, &bytes); err != nil {
		return err
	}
	*n = make(Numbers, len(bytes)/8)
	_, err := binary.Decode(bytes, binary.LittleEndian, []float64(*n))
	return err
}
