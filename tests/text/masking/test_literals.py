import pytest

from t2t_keras.text.masking import literals, markup
from t2t_keras.text.masking.masked import MaskedText


@pytest.mark.parametrize(
    "marked",
    [
        "Change ⟦%s⟧, ⟦%-10.2f⟧, ⟦%lld⟧ and ⟦%(name)r⟧ by 5⟦%%⟧",
        "⟦%1$s⟧ has ⟦%2$,d⟧ of ⟦%@⟧, ⟦%1$@⟧ or ⟦%#@files@⟧",
        "Hi ⟦{name}⟧, ⟦{0}⟧, ⟦{}⟧, ⟦{{ user.name }}⟧, ⟦${total}⟧ and ⟦{n:>{width}}⟧",
        "Get 50% off, 50%off or 100% sure, for $5 and/or 3/4 of it.",
        "See ⟦https://en.wikipedia.org/wiki/Go_(game)⟧, (⟦www.a.org/b?c=1⟧) or ⟦example.com⟧.",
        "Write to ⟦jo.doe+x@mail.example.org⟧.",
        r"Open ⟦C:\Temp\~cache⟧, ⟦C:\Program Files\App\a.exe⟧ or ⟦\\server\share⟧ now.",
        "Edit ⟦/etc/hosts⟧, ⟦~/.config/a.toml⟧, ⟦../b⟧ and ⟦src/main.rs⟧.",
        "Run ⟦`ls -l | wc`⟧ with ⟦max_length⟧ in ⟦os.path.join⟧.",
        "Thanks ⟦@jo_doe⟧ ⟦:tada:⟧ for ⟦#día_1⟧ ⟦#東京⟧, our #1 at 10:30:15 in C#.",
        "Now set ⟦My_value⟧ to what you want.",
        "E_xit",
        "Նա ասաց` գալիս է, իսկ ես` ոչ, 5` 6` 7, but ⟦`ls`⟧ and 运行⟦`ls`⟧命令",
        "I don`t know what it`s for, м`яч і м`ята",
        "A lakók 40%-a, 5%-át, die 5%-Hürde und 3%,aber ⟦%-5d⟧ und ⟦%-d⟧",
        "Oran %34 oldu, %3,5'e indi, ⟦%s⟧ ve ⟦%10d⟧",
        "Fiyatlar %5 arttı.",
        "⟦%1⟧ dosyadan ⟦%2⟧ kaldı, ⟦%10⟧",
        "Copy ⟦%2⟧ to ⟦%3⟧.",
        "⟦@jo-doe⟧-க்கு",
        "A café/restaurant, он/она and gut.früh, but ⟦größe.txt⟧ and ⟦[X6X]⟧.",
    ],
)
def test_what_is_in_brackets_is_kept_aside(marked):
    text = marked.replace("⟦", "").replace("⟧", "")
    masked = literals.mask_literals(MaskedText.of(text))
    assert masked._replace(spans=[f"⟦{span}⟧" for span in masked.spans]).unmask() == marked


@pytest.mark.parametrize(("format", "spans"), [("text", ("<b>",)), ("xml", ("<기생충>", "<b>"))])
def test_a_title_in_angle_brackets_is_no_tag_in_plain_text(format, spans):
    assert markup.mask_markup(MaskedText.of("영화 <기생충> <b>"), format).spans == spans
