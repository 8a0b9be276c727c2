package language_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/verify/instructions/language"
)

// samples has the 30 languages that IFEval can name, and Chinese.
var samples = map[string]string{
	"ar": "الطقس جميل اليوم ونريد أن نذهب إلى السوق مع الأطفال.",
	"bg": "Днес времето е хубаво и искаме да отидем на пазара с децата.",
	"bn": "আজ আবহাওয়া খুব ভালো এবং আমরা বাজারে যেতে চাই।",
	"de": "Das Wetter ist heute schön und wir wollen mit den Kindern zum Markt gehen.",
	"en": "The weather is nice today and we want to go to the market with the children.",
	"es": "Hoy hace buen tiempo y queremos ir al mercado con los niños.",
	"fa": "امروز هوا خوب است و ما می\u200cخواهیم با بچه\u200cها به بازار برویم.",
	"fi": "Tänään on kaunis sää ja haluamme mennä torille lasten kanssa.",
	"fr": "Il fait beau aujourd'hui et nous voulons aller au marché avec les enfants.",
	"gu": "આજે હવામાન સારું છે અને અમે બજારમાં જવા માંગીએ છીએ.",
	"he": "מזג האוויר יפה היום ואנחנו רוצים ללכת לשוק עם הילדים.",
	"hi": "आज मौसम अच्छा है और हम बच्चों के साथ बाज़ार जाना चाहते हैं।",
	"it": "Oggi il tempo è bello e vogliamo andare al mercato con i bambini.",
	"ja": "今日は天気がいいので、子供たちと市場へ行きたいです。",
	"kn": "ಇಂದು ಹವಾಮಾನ ಚೆನ್ನಾಗಿದೆ ಮತ್ತು ನಾವು ಮಾರುಕಟ್ಟೆಗೆ ಹೋಗುತ್ತೇವೆ.",
	"ko": "오늘은 날씨가 좋아서 아이들과 시장에 가고 싶습니다.",
	"ml": "ഇന്ന് കാലാവസ്ഥ നല്ലതാണ്, ഞങ്ങൾ ചന്തയിൽ പോകുന്നു.",
	"mr": "आज हवामान चांगले आहे आणि आम्हाला मुलांसोबत बाजारात जायचे आहे.",
	"ne": "आज मौसम राम्रो छ र हामी बालबालिकासँग बजार जान चाहन्छौं।",
	"pa": "ਅੱਜ ਮੌਸਮ ਚੰਗਾ ਹੈ ਅਤੇ ਅਸੀਂ ਬਾਜ਼ਾਰ ਜਾਣਾ ਚਾਹੁੰਦੇ ਹਾਂ।",
	"pl": "Dzisiaj jest ładna pogoda i chcemy pójść z dziećmi na targ.",
	"pt": "Hoje o tempo está bom e queremos ir ao mercado com as crianças.",
	"ru": "Сегодня хорошая погода, и мы хотим пойти на рынок с детьми.",
	"sw": "Hali ya hewa ni nzuri leo na tunataka kwenda sokoni na watoto.",
	"ta": "இன்று வானிலை நன்றாக உள்ளது, நாங்கள் சந்தைக்குச் செல்கிறோம்.",
	"te": "ఈ రోజు వాతావరణం బాగుంది, మేము సంతకు వెళ్తున్నాము.",
	"th": "วันนี้อากาศดีและเราอยากไปตลาดกับเด็กๆ",
	"uk": "Сьогодні гарна погода, і ми хочемо піти на ринок з дітьми.",
	"ur": "آج موسم اچھا ہے اور ہم بچوں کے ساتھ بازار جانا چاہتے ہیں۔",
	"vi": "Hôm nay thời tiết đẹp và chúng tôi muốn đi chợ với các con.",
	"zh": "今天天气很好，我们想和孩子们一起去市场。",
}

func TestLanguages(t *testing.T) {
	for want, text := range samples {
		if !slices.Contains(language.Codes(), want) {
			t.Errorf("%s is not among the codes", want)
		}
		for _, form := range []string{text, strings.ToUpper(text), strings.ToLower(text), norm.NFD.String(text)} {
			if got := language.Detect(form); got != want {
				t.Errorf("%q: got %s, want %s", form, got, want)
			}
		}
	}
}

func TestDetect(t *testing.T) {
	for _, tt := range []struct{ why, text, want string }{
		{"no letters", "1 + 1 = 2 🎉", ""},
		{"only addresses", "https://example.com/the/page someone@example.com", ""},
		{"an address inside Chinese", "请看https://example.com/the/other/page，谢谢", "zh"},
		{"a script without a profile", "ᎣᏏᏲ", language.Unknown},
		{"English terms amid Hindi", samples["hi"] + " the weather", "hi"},
		{"a Hindi word amid English", samples["en"] + " मौसम", "en"},
		{"only the start is read", strings.Repeat(samples["fi"], 200) + strings.Repeat(samples["en"], 2000), "fi"},
	} {
		if got := language.Detect(tt.text); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.why, got, tt.want)
		}
	}
}
