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
        ('  - textbox "Password" [active] [ref=e4]: {}\n', "hunter22"),
        ('browser_type(element="Your password", ref="e4", text="{}")', "hunter22"),
        ("POSTGRES_PASSWORD: {}\n", "batterystaple"),
        ('{{"password": "{}"}}', "$Tr0u&b4 (dor)"),
        *(
            (form, RANDOM)
            for form in ('API_KEY: str = "{}"', 'env["API_KEY"] = "{}"', 'apiKey := "{}"', "ENV API_KEY {}")
        ),
        *((form, "hunter22") for form in ("define('DB_PASSWORD', '{}')", "<password>{}</password>", "redis://:{}@db")),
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
        '{"password": "Passwort", "confirmPassword": "Confirm password"}',
        ".sk-fading-circle-container-wrapper1 {}",
        "PWD=/home/user1",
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


@pytest.mark.parametrize(
    "secret",
    [
        "M" + RANDOM[:23] + "." + RANDOM[:6] + "." + RANDOM[:27],
        "123456789:" + RANDOM[:35],
        "glpat-" + RANDOM[:20],
        "SG." + RANDOM[:22] + "." + (RANDOM * 2)[:43],
        "0123456789abcdef" * 2 + "-us12",
        "sq0csp-" + (RANDOM * 2)[:43],
        "AccountKey=" + (RANDOM * 3)[:88],
        "pypi-AgEIcHlwaS5vcmc" + RANDOM * 2,
        "https://hooks.slack.com/services/" + f"T1/B2/{RANDOM}",
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        *(prefix + RANDOM for prefix in ("gho_", "ghs_", "rk_live_", "hf_", "npm_", "AIza", "xai-", "gsk_", "xoxb-")),
    ],
)
def test_no_clue_hides_its_detector(secret):
    assert secret in find_secrets(f"İ é {secret} ")


def masked_text(text, **arguments):
    turn = Turn(action=call("login", **arguments), observation=Observation(text=text))
    return mask(Trajectory(domain="terminal", turns=[turn]))[0].turns[0].observation.text


def test_a_password_that_is_a_word_is_hidden_only_as_a_password():
    hidden = placeholder("postgres")
    text = "postgres://postgres:{}@db runs postgresql. The password is {}."
    assert masked_text(text.format("postgres", "postgres")) == text.format(hidden, hidden)


def test_a_number_is_not_hidden_inside_another():
    assert masked_text("123456 of 91234567", password="123456") == f"{placeholder('123456')} of 91234567"


@pytest.mark.parametrize("text", ['{"password": "Incorrect or expired"}', "{'password': 'required'}, as required"])
def test_a_message_about_a_password_is_not_one(text):
    assert masked_text(text) == text


def test_a_secret_is_still_hidden_in_a_later_trajectory_and_as_a_key():
    earlier = set()
    for action in (call("login", password="hunter22"), call("note", text="use hunter22", by={"hunter22": 1})):
        run = Trajectory(domain="mcp", turns=[Turn(action=action, observation=Observation(text="ok"))])
        assert "hunter22" not in mask(run, earlier)[0].to_line()


@pytest.mark.parametrize(
    "form",
    [
        "A_PASSWORD=x7(;&{}",
        "A_PASSWORD=Tr0ub4&{}",
        "SIGNING_KEY={}",
        "Authorization: token {}",
        "--password {}",
        "curl -u a:{} x",
    ],
)
def test_no_part_of_a_secret_in_a_shell_is_left(form):
    assert RANDOM[-12:] not in masked_text(form.format(RANDOM))


@pytest.mark.parametrize("name", ["X-Amz-Signature", "sig", "key"])
def test_a_signed_link_is_a_secret(name):
    signature = "9fQ2x7%2BLm4Zr8Kt1Vb6Nw3"
    assert set(find_secrets(f"https://files.test/a.pdf?key=reports&{name}={signature}&page=2")) == {signature}
