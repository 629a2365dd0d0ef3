package runfolder

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"latflow/internal/must"
)

const format1Metadata = `{"Format":1,"Job":"a job","Training":"AQI=","Sampler":{"Step":3},"Warm":true,"Rows":12,"FlowRows":40,"CheckRows":2,
	"History":{"Bytes":900,"CRC":1},"WilsonFlow":{"Bytes":1800,"CRC":2},"Checks":{"Bytes":90,"CRC":3},"FlowTime":1.5,"Unflowed":[10,11],"Redrawn":20}`

func TestFormat1IsMigrated(t *testing.T) {
	want := &Checkpoint{Format: 1, Job: "a job", Training: []byte{1, 2}, Sampler: []byte(`{"Step":3}`), Warm: true, Redrawn: 20,
		Tables: map[string]Extent{HistoryFile: {12, 900, 1}, WilsonFlowFile: {40, 1800, 2}, ChecksFile: {2, 90, 3}},
		Chosen: map[string]float64{WilsonFlowFile: 1.5}, Unmeasured: []int{10, 11}}
	if got, err := decodeCheckpoint([]byte(format1Metadata)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, and the error %v", got, err)
	}
}

func TestALaterFormatAsksForAnUpgrade(t *testing.T) {
	if _, err := decodeCheckpoint([]byte(`{"Format":3,"Tables":[]}`)); !errors.Is(err, errNewer) {
		t.Error(err)
	}
}

// What is read counts no other tables than a run's, and is the same once it has been stored again.
func FuzzCheckpoint(f *testing.F) {
	f.Add([]byte(format1Metadata))
	f.Add([]byte(`{"Format":2,"Facts":{"method":"hmc"},"Tables":{"history.csv":{"Rows":1,"Bytes":2,"CRC":3}},"Chosen":{},"Contest":{"Rows":1}}`))
	f.Add([]byte(`{"Format":2,"Tables":{"../job.toml":{"Rows":-1}}}`))
	f.Fuzz(func(t *testing.T, metadata []byte) {
		c, err := decodeCheckpoint(metadata)
		if err != nil {
			return
		}
		c.Format = checkpointFormat
		stored := must.Have(json.Marshal(c))
		again, err := decodeCheckpoint(stored)
		if err != nil || !bytes.Equal(must.Have(json.Marshal(again)), stored) || c.Rows() < 0 || len(c.Tables) > len(tableFiles()) {
			t.Errorf("%s comes back as %+v, with the error %v", stored, again, err)
		}
	})
}
