"""Messages that steer a conversation and name no subject, such as "yes" and "thanks, that worked"."""

from functools import lru_cache

import numpy as np

from skillsurface.retrieval.index import terms
from skillsurface.retrieval.index.encoders import Encoder, Vector, unit

TERMS = frozenset(
    terms(
        """yes yeah yep yup y no nope nah n ok okay k kk alright sure fine right correct wrong true exactly
        indeed absolutely definitely agree agreed approved lgtm thanks thank thx ty cheers appreciate welcome
        sorry oops hi hello hey bye goodbye morning afternoon evening night today tomorrow good great nice
        cool perfect awesome excellent wonderful brilliant amazing lovely best better bad wow lol haha hmm hm
        oh ah um well continue proceed go going ahead keep carry move next stop wait hold done finish finished
        again try retry repeat undo skip leave left forget never mind work works worked working broken look
        looks sound sounds seem see think know understand understood mean meant said say tell ask asked want
        wanted need like got get make makes sense let help explain what why how who when where which whatever
        all both one two other same first second third last option more less much lot bit quite really still
        now yet already back before later off up out moment minute sec way thing things anything nothing maybe
        enough sí si vale gracias hola bueno sigue continúa oui non merci beaucoup bonjour accord ja nein
        danke weiter bitte gut hallo sim não obrigado obrigada olá grazie ciao bene да нет спасибо хорошо
        привет продолжай 是的 好的 不用了 没问题 谢谢你 謝謝 继续 繼續 你好 可以 明白 はい いいえ
        ありがとうございます 続けてください お願いします 了解です 네 아니요 감사합니다 고마워 계속해 좋아요"""
    )
)
_SAMPLES = (
    *("yes", "no", "ok", "continue", "go ahead", "thanks, that worked", "looks good", "hello", "never mind"),
    *("try again", "that's wrong", "what do you mean?", "got it", "sorry", "nice work", "see you later"),
)


@lru_cache(maxsize=4)
def centre(encoder: Encoder) -> Vector:
    """Stands for small talk in general, in wordings that the list lacks."""
    return unit(np.sum([encoder.encode(sample) for sample in _SAMPLES], axis=0))
