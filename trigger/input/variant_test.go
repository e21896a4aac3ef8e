package input_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/belfry/belfry/trigger/input"
)

type vehicle struct {
	Type  string `json:"type" required:"true" enum:"car,van,boat"`
	Plate string `json:"plate,omitempty" of:"car,van" needed:"true"`
	Sails int    `json:"sails,omitempty" of:"boat" usually:"1"`
}

func TestFieldsBelongToTheirTypes(t *testing.T) {
	car := vehicle{Type: "car", Plate: "A1"}
	for _, c := range []struct {
		patch string
		want  vehicle
		bad   []string
	}{
		{`{"type":"car","sails":null}`, car, nil},
		{`{"plate":"B2"}`, vehicle{Type: "car", Plate: "B2"}, nil},
		{`{"type":"boat"}`, vehicle{Type: "boat", Sails: 1}, nil},
		{`{"type":"van"}`, vehicle{}, []string{"plate"}},
		{`{"sails":2}`, vehicle{}, []string{"sails"}},
		{`{"type":"boat","plate":"A1"}`, vehicle{}, []string{"plate"}},
		{`{"type":"ufo","sails":"x"}`, vehicle{}, []string{"type", "sails"}},
		{`{"type":null}`, vehicle{}, []string{"type"}},
	} {
		got, problems := input.Patch(car, []byte(c.patch))
		var bad []string
		for _, p := range problems {
			bad = append(bad, p.Field)
		}
		if !slices.Equal(bad, c.bad) || bad == nil && got != c.want {
			t.Errorf("%s: got %+v, %v", c.patch, got, problems)
		}
	}
}

func TestAWholeFieldIsReplaced(t *testing.T) {
	type pair struct {
		A int `json:"a" default:"7"`
		B int `json:"b"`
	}
	type settings struct {
		Merged  pair  `json:"merged"`
		Whole   pair  `json:"whole" whole:"true"`
		Pointer *pair `json:"pointer" whole:"true"`
		Left    pair  `json:"left" whole:"true"`
	}
	old := pair{1, 1}
	got, problems := input.Patch(settings{old, old, &old, old}, []byte(`{"merged":{"b":2},"whole":{"b":2},"pointer":{"b":2}}`))
	text, _ := json.Marshal(got)
	if string(text) != `{"merged":{"a":1,"b":2},"whole":{"a":7,"b":2},"pointer":{"a":7,"b":2},"left":{"a":1,"b":1}}` || problems != nil || old != (pair{1, 1}) {
		t.Errorf("got %s, %v", text, problems)
	}
}
