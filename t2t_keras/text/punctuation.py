"""Lists the punctuation that ends sentences, clauses and quotations in every script.

Each constant is the inside of a character class. RE2 lacks Unicode's Sentence_Terminal property, so
the stops are listed here, and a test compares them with Unicode's data.
"""

# A sentence may go on after these, as after an abbreviation or a quoted question.
WEAK_STOPS = ".!?…‼‽⁇-⁉⸮؟\u037e"
# Chinese and Japanese stops, in their full-width, half-width, small and vertical forms.
CJK_STOPS = "。！？｡﹖﹗︒︕︖"
# Full-width full stops. These are also decimal points.
WIDE_FULL_STOPS = "．﹒"
# The full stops of Armenian, Urdu, the Indic scripts, Tibetan, Burmese, Ethiopic and Khmer.
FULL_STOPS = "\u0589\u06d4।॥།༎။።។៕"
_RARER_STOPS = (
    "\u061d\u061e\u0700-\u0702\u07f9\u0837\u0839\u083d\u083e\u1367\u1368\u166e\u1735\u1736"
    "\u1803\u1809\u1944\u1945\u1aa8-\u1aab\u1b4e\u1b4f\u1b5a\u1b5b\u1b5e\u1b5f\u1b7d-\u1b7f"
    "\u1c3b\u1c3c\u1c7e\u1c7f\u2cf9-\u2cfb\u2e3c\u2e53\u2e54\u2e60\u2e61\ua4ff\ua60e\ua60f"
    "\ua6f3\ua6f7\ua876\ua877\ua8ce\ua8cf\ua92f\ua9c8\ua9c9\uaa5d-\uaa5f\uaaf0\uaaf1\uabeb"
    "\U00010a56\U00010a57\U00010f55-\U00010f59\U00010f86-\U00010f89\U00011047\U00011048"
    "\U000110be-\U000110c1\U00011141-\U00011143\U000111c5\U000111c6\U000111cd\U000111de"
    "\U000111df\U00011238\U00011239\U0001123b\U0001123c\U000112a9\U000113d4\U000113d5"
    "\U0001144b\U0001144c\U000115c2\U000115c3\U000115c9-\U000115d7\U00011641\U00011642"
    "\U0001173c-\U0001173e\U00011944\U00011946\U00011a42\U00011a43\U00011a9b\U00011a9c"
    "\U00011c41\U00011c42\U00011ef7\U00011ef8\U00011f43\U00011f44\U00016a6e\U00016a6f"
    "\U00016af5\U00016b37\U00016b38\U00016b44\U00016d6e\U00016d6f\U00016e98\U0001bc9f\U0001da88"
)
# These only ever end a sentence, and their scripts put a space after them.
STRONG_STOPS = FULL_STOPS + _RARER_STOPS
STOPS = WEAK_STOPS + CJK_STOPS + WIDE_FULL_STOPS + STRONG_STOPS

# These commas and semicolons end a clause: Latin, Arabic, Armenian, and the Greek raised dot.
SPACED_COMMAS = ",;،؛՝\u00b7\u0387"
TIGHT_COMMAS = "，、；၊፣፤"  # These need no space: Chinese, Japanese, Burmese and Ethiopic.

# One language closes a quotation with the mark that another opens it with.
QUOTES = "\"'«»‹›“”‘’"
CJK_CLOSERS = "”’」』）】》〉〕］｣"
CLOSERS = QUOTES + r")\]" + CJK_CLOSERS
OPENERS = QUOTES + r"(\[„‚¿¡「『（【《〈"
