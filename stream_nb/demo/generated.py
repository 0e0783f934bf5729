"""Made-up messages for the demo. Midway, spam turns to words that the model has never seen."""

import random
from collections.abc import Iterator

MESSAGES = 8000
CAMPAIGN_FROM = 4000

_EVERYDAY = "the to you your for and we is it on at this now today please can will have get our with from be"
_WORK = """meeting agenda notes draft review budget report slides deadline project schedule team client
    invoice minutes office printer release ticket feedback"""
_HOME = """dinner lunch weekend garden train late coffee birthday school shopping keys film walk holiday
    recipe football dentist neighbour picnic parcel"""
_PRIZES = """winner prize claim free cash voucher congratulations selected reward bonus lottery jackpot
    urgent offer discount guaranteed exclusive unsubscribe gift expires"""
_CAMPAIGN = "crypto airdrop wallet bitcoin staking presale whitelist invest"
_CAMPAIGN_STEMS = "coin token chain vault stake mint swap yield ledger wallet drop block miner moon hash"


def generated_messages() -> Iterator[tuple[str, str]]:
    """Texts and their labels, the same on every run."""
    choose = random.Random(0)
    everyday, work, home, prizes = _EVERYDAY.split(), _WORK.split(), _HOME.split(), _PRIZES.split()
    stems = _CAMPAIGN_STEMS.split()
    campaign = _CAMPAIGN.split() * 12 + [first + second for first in stems for second in stems]
    for number in range(MESSAGES):
        is_spam = choose.random() < 0.3
        if is_spam:
            topic = campaign if number >= CAMPAIGN_FROM and choose.random() < 0.8 else prizes
        else:
            topic = choose.choice([work, home])
        # Every kind of message borrows words from the others, so that no model can be always right.
        sources = choose.choices(
            [everyday, topic, work + home + prizes], [45, 40, 15], k=choose.randint(6, 16)
        )
        yield " ".join(map(choose.choice, sources)).capitalize(), "spam" if is_spam else "ham"
