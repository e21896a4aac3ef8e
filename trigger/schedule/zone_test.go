package schedule_test

import (
	"archive/zip"
	"go/build"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/belfry/belfry/trigger/schedule"
)

func TestZoneInEffect(t *testing.T) {
	for _, c := range []struct{ text, timezone, want string }{
		{"@daily", "", "UTC"},
		{"@daily", " america/new_york\r", "America/New_York"},
		{"TZ=Asia/Tokyo @daily", "", "Asia/Tokyo"},
		{"CRON_TZ=asia/tokyo @daily", "Asia/Tokyo", "Asia/Tokyo"},
	} {
		if got := mustParse(t, c.text, c.timezone).Zone(); got != c.want {
			t.Errorf("%q in %q: Zone = %q, want %q", c.text, c.timezone, got, c.want)
		}
	}
	_, err := schedule.Parse("CRON_TZ=Asia/Tokyo @daily", "UTC", saved)
	checkRefusal(t, err, "schedule", "CRON_TZ=Asia/Tokyo contradicts the timezone UTC")
}

func TestRefusedZones(t *testing.T) {
	for words, names := range map[string][]string{
		"fixed offset":      {"+05:30", "-0800", "UTC+2", "gmt-3"},
		"one machine":       {"Local", "localtime"},
		"unknown":           {"posixrules", "posix/Europe/Paris", "right/UTC", "Factory", "Europe", "Europe//Paris", "./UTC", "PST"},
		"has 65 characters": {strings.Repeat("a", 65)},
	} {
		for _, name := range names {
			_, err := schedule.Parse("@every 1h", name, saved)
			checkRefusal(t, err, "timezone", words)
		}
	}
}

func TestEveryZoneThatGoShipsIsKnown(t *testing.T) {
	archive, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		if file.Name == "Factory" {
			continue
		}
		s, err := schedule.Parse("0 12 * * *", file.Name, saved)
		if err != nil {
			t.Fatalf("%v (go generate refreshes the list of zones)", err)
		}
		if next, _ := s.Next(saved); s.Zone() != file.Name || next.In(s.Location()).Hour() != 12 || next.Sub(saved) > 24*time.Hour {
			t.Errorf("%s: next noon is %v in %s", file.Name, next, s.Zone())
		}
	}
}
