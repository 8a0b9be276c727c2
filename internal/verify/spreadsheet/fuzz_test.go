package spreadsheet

import (
	"maps"
	"testing"
)

// A program may write any bytes, or any XML in any part. Its output then passes, or fails with a reason.
func FuzzArchive(f *testing.F) {
	sound := parts("S", row(`<c t="s"><v>0</v></c>`, styled(1, "45292")))
	for name, xml := range sound {
		f.Add(name, xml)
		f.Add(name, xml[:len(xml)/2])
	}
	whole := pack(sound)
	f.Add("", whole)
	f.Add("", whole[len(whole)/2:])
	gold := mustAnswer(f, whole, "A:B", "")
	f.Fuzz(func(t *testing.T, name, content string) {
		output := content
		if name != "" {
			files := maps.Clone(sound)
			files[name] = content
			output = pack(files)
		}
		pass, evidence := gold.check(output)
		if !pass && evidence["reason"] == nil && evidence["differences"] == nil {
			t.Errorf("it fails without a reason: %v", evidence)
		}
		if name != "" && content != "" && content == sound[name] && !pass {
			t.Errorf("gold itself fails: %v", evidence)
		}
	})
}
