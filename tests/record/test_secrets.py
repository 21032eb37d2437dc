import pytest
from support import call

from dreamenv import Observation, Trajectory, Turn
from dreamenv.record.secrets import find_secrets, mask, placeholder

RANDOM = "q7Rk2Zp9Lm4Xv8Bn3Tc6Wd1Hs5Jf0Gy2Ua9E"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("key {} here", "AKIA" + RANDOM[:16].upper()),
        ("{}", "ghp_" + RANDOM),
        ("OPENAI={}", "sk-proj-" + RANDOM),
        ("postgres://app:{}@db/main", "hunter22"),
        ("Authorization: Bearer {}", RANDOM),
        ('{{"client_secret": "{}"}}', RANDOM),
        ("DB_PASSWORD={}\n", "hunter22"),
        ("x {} y", "-----BEGIN RSA PRIVATE" + f" KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_a_secret_is_found_whole(form, secret):
    assert set(find_secrets(form.format(secret))) == {secret}


@pytest.mark.parametrize(
    "text",
    [
        'password = os.environ["DB_PASSWORD"]',
        "password = request.form.password",
        "token = tokens[index + 1]",
        "api_key: ${API_KEY_2024_PROD}",
        "def login(password: str) -> None",
        f'{{"next_page_token": "{RANDOM}"}}',
        "postgres://user:password@localhost/db",
        "hf_hub_download_with_a_rather_long_name2(x)",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert list(find_secrets(text)) == []


def test_each_secret_gets_its_own_placeholder_wherever_it_occurs():
    turn = Turn(
        action=call("login", password="open sesame"), observation=Observation(text=f"open sesame: ghp_{RANDOM}")
    )
    masked, count = mask(Trajectory(domain="mcp", turns=[turn]))
    first, second = placeholder("open sesame"), placeholder(f"ghp_{RANDOM}")
    assert (count, masked.turns[0].action.arguments) == (2, {"password": first})
    assert masked.turns[0].observation.text == f"{first}: {second}" and first != second
    assert mask(masked) == (masked, 0)
