package input_test

import (
	"encoding/json"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/belfry/belfry/trigger/input"
)

type part struct {
	Size int `json:"size" minimum:"1" maximum:"5000" default:"3"`
}

type settings struct {
	UserName string            `json:"userName" required:"true" minLength:"2" maxLength:"4"`
	Data     json.RawMessage   `json:"data" alias:"input"`
	Part     part              `json:"part"`
	Spare    *part             `json:"spare"`
	Parts    []part            `json:"parts" maxItems:"2"`
	Labels   map[string]string `json:"labels"`
}

func TestBodiesAsPeopleSaveThemMeanTheSame(t *testing.T) {
	want := settings{UserName: "éééé", Part: part{1000}, Parts: []part{{3}}}
	for _, body := range []string{
		`{"userName":"éééé","part":{"size":1000},"parts":[{}]}`,
		"\uFEFF{\r\n\t\"userName\" : \"éééé\",\r\n\t\"part\": { \"size\": 1000.0 },\r\n\t\"parts\": [ {} ], \"spare\": null \r\n}\r\n",
		`{"parts":[{"size":null}],"part":{"size":1e3},"userName":"\u00e9\u00e9\u00e9\u00e9"}`,
	} {
		if got, problems := input.New[settings]([]byte(body)); problems != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", body, got, problems)
		}
	}
}

func TestProblemsNameTheFieldAndTheCause(t *testing.T) {
	deep := strings.Repeat(`{"a":`, 1001) + "1" + strings.Repeat("}", 1001)
	for body, want := range map[string]string{
		`{"userName":null}`:           "userName: it is required",
		`{"userName":"a\u0000"}`:      "userName: it holds a NUL",
		`{"user_name":"ab"}`:          "write it as userName",
		`{"data":1,"input":2}`:        "input: it is another name for data",
		`{"data":` + deep + `}`:       "data: it is nested too deeply",
		`{"part":{"size":"secret"}}`:  "part.size: this string is not a whole number",
		`{"part":{"size":1e30}}`:      "part.size: this number is not a whole number",
		`{"parts":[{},{"size":0}]}`:   "parts[1].size: 0 is out of range",
		`{"parts":[{},{},{}]}`:        "parts: it has 3 items",
		`{"parts":{}}`:                "parts: an object is not a list",
		`{"labels":{"a":true}}`:       "labels.a: true is not a string",
		"{\n\"userName\": \"ab\",\n}": "on line 3",
	} {
		if _, problems := input.Patch(settings{UserName: "ok"}, []byte(body)); len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("%.80s: got %q, want one problem with %q", body, problems.Error(), want)
		}
	}
}

func TestBracketsInStringsAreNotNesting(t *testing.T) {
	data := `["\\","\"` + strings.Repeat("[", 2000) + `"` + strings.Repeat(",[]", 2000) + `]`
	if got, problems := input.New[settings]([]byte(`{"userName":"ab","data":` + data + `}`)); problems != nil || string(got.Data) != data {
		t.Errorf("got %v", problems)
	}
}

func TestPatchLeavesItsArgumentAlone(t *testing.T) {
	stored := func() settings {
		return settings{UserName: "ab", Spare: &part{7}, Parts: []part{{7}}, Labels: map[string]string{"a": "1", "b": "2"}}
	}
	old := stored()
	got, problems := input.Patch(old, []byte(`{"spare":{"size":8},"parts":[{"size":8}],"labels":{"a":null,"c":"3"}}`))
	want := settings{UserName: "ab", Spare: &part{8}, Parts: []part{{8}}, Labels: map[string]string{"b": "2", "c": "3"}}
	if problems != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(old, stored()) {
		t.Errorf("got %+v from %+v, %v", got, old, problems)
	}
}

func TestOverlongListIsRefusedBeforeItsItemsAreRead(t *testing.T) {
	body := []byte(`{"userName":"ab","parts":[0` + strings.Repeat(",0", 200_000) + `]}`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, problems := input.New[settings](body)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; len(problems) != 1 || used > 20*uint64(len(body)) {
		t.Errorf("%d problems, and %d bytes for a body of %d", len(problems), used, len(body))
	}
}
