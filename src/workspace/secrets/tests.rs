use std::sync::Arc;

use super::marks::{MARK, marks_in};
use super::redaction::Secrets;
use super::variables::{Named, Withheld};

/// Made at run time, so that no scanner takes this file for a leak.
fn drawn(seed: u64, len: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.alphanumeric()).collect()
}

fn key_block(label: &str) -> String {
    format!("-----BEGIN {label}-----\n{}\n{}\n{}==\n-----END {label}-----\n", drawn(1, 64), drawn(2, 64), drawn(3, 6))
}

fn given(name: &str, value: &str) -> Secrets {
    Secrets::among([(name.to_owned(), value.to_owned())].into_iter())
}

/// The text with `%` for each secret.
fn hidden(secrets: &Secrets, text: &str) -> String {
    let clean = secrets.redact(text);
    marks_in(&clean).fold(clean.clone(), |text, mark| text.replace(mark, "%"))
}

#[test]
fn whole_name_segments_and_copies_of_the_key_are_withheld() {
    let named = |name: &str, value: &str| Named { name: name.into(), value: value.into() };
    let names = ["GH_PAT", "PATH", "KEYTIMEOUT", "db_password", "PWD", "MYSQL_PWD", "GIT_CONFIG_KEY_0", "PASSED_TOKEN"];
    let mut variables = Vec::from(names.map(|name| named(name, "")));
    variables.extend([named("LLM", "sk-0011223344"), named("GATE", "")]);
    let withheld = Withheld::among(&variables, &["GATE"], &[named("", "sk-0011223344")], &["PASSED_TOKEN".into()]);
    assert_eq!(withheld.from_commands, ["GATE", "GH_PAT", "LLM", "MYSQL_PWD", "db_password"]);
}

#[test]
fn a_variable_with_an_ordinary_value_is_not_redacted() {
    for value in ["true", "1234567890123456", "Authorization", "/etc/ssl/site.key", "~/keys/deploy", "keys/dev.pem"] {
        assert_eq!(given("A_KEY", value).redact(value), value);
    }
    for value in ["tok-555555555555", "/JalrXUtnFEMI/K7MDENG/bPxRfiCY", "aBcDeFgHiJkLmNoP"] {
        assert!(given("A_KEY", value).redact(value).starts_with(&format!("{MARK}A_KEY-")));
    }
}

#[test]
fn each_shape_of_secret_is_hidden_and_its_surroundings_stay() {
    let shapes = [
        "PAYMENT_SECRET=%",
        "export DB_PASSWORD='%' # old",
        "+STRIPE_KEY=%\r",
        "SECRET_KEY_BASE=%",
        "password = %",
        "  client_secret: %",
        r#"{"region":"eu","apiKey":"%","debug":true}"#,
        r#""{\"token\": \"%\"}""#,
        "'secret' => '%',",
        "//registry.test/:_authToken=%",
        "Authorization: Bearer %",
        "GET /feed?access_token=%&page=2",
        "origin\thttps://dev:%@git.test/shop.git (fetch)",
        "redis://:%@cache:6379",
        "API_KEY_OPENAI=%",
        "GITHUB_TOKEN_RO=%",
        "API_KEYS=%",
        "KEY=%",
        r#"{"api_keys":["%", "%"],"n":1}"#,
        "API_KEY: str = \"%\"",
        "const apiKey: string = '%';",
        "const API_KEY: &'static str = \"%\";",
        "API_TOKEN ?= %",
        "define( 'DB_PASSWORD', '%' );",
        "<server><password>%</password></server>",
        "mysql --user shop --password % shop",
        "+ deploy --api-key '%' --force",
        "curl -u ann@shop.test:% https://shop.test",
        "curl --user \"$USER:%\"",
        "reply=$(curl -s -u ann+ci:%)|jq",
        "  -u ann:% \\",
    ];
    for (shape, seed) in shapes.into_iter().zip(0..) {
        assert_eq!(hidden(&Secrets::default(), &shape.replace('%', &drawn(seed, 32))), shape);
    }
    for (prefix, seed) in ["ghp_", "sk-proj-", "xoxb-12-", "glpat-"].into_iter().zip(0..) {
        assert_eq!(hidden(&Secrets::default(), &format!("use {prefix}{}.", drawn(seed, 30))), "use %.");
    }
    for password in ["Summer2024!", "correct-horse-battery", "9f86d081884c7d65"] {
        assert_eq!(hidden(&Secrets::default(), &format!("DB_PASSWORD={password}")), "DB_PASSWORD=%");
    }
    assert_eq!(hidden(&Secrets::default(), "MY_TOKEN=zq81handwritten"), "MY_TOKEN=%");
}

#[test]
fn code_placeholders_and_hashes_are_left_alone() {
    let text = format!(
        "password = form[\"password\"]\ntoken = self.oauth2_token\nprivate_key: Ed25519PrivateKey,\n\
         secret: OAuth2 client secret\nAPI_KEY=your-key-here\nTOKEN=${{CI_TOKEN}}\nTOKEN_HEADER = \"X-Access-Token\"\n\
         --- PASS: TestSha256\npassword: \"Enter 8 letters\"\nhttp://user:pass@proxy\nPUBLIC_KEY={0}\n\
         next_page_token: {0}\n\"integrity\": \"sha512-{0}\"\nnpm_config_cache_folder=1\n\
         --password PASSWORD  --token <TOKEN> --password --host db2024 --password-file pass2024.txt\n\
         docker run -u 1000:100000 --secret id=npmrc,src=.npmrc; date -u 2024-01-01T10:15:30Z\n\
         rsync -u backup01:photos/2024 .; adduser --disabled-password appuser1; gcloud --secret db-creds-v2\n\
         SONAR_PROJECT_KEY=acme-billing-v2\nSORT_KEY=created2024at\nCI_TOKEN=deploy-reader-v2\n{1}",
        drawn(1, 40),
        key_block("CERTIFICATE")
    );
    assert_eq!(Secrets::default().redact(&text), text);
}

#[test]
fn the_body_of_a_private_key_is_hidden_however_its_lines_end() {
    for ending in ["\n", "\r\n", "\\n"] {
        let text = (key_block("EC PRIVATE KEY") + "done\n").replace('\n', ending);
        let wanted = "-----BEGIN EC PRIVATE KEY-----\n%\n%\n%\n-----END EC PRIVATE KEY-----\ndone\n";
        assert_eq!(hidden(&Secrets::default(), &text), wanted.replace('\n', ending));
    }
}

#[test]
fn a_secret_that_was_recognised_once_is_hidden_anywhere() {
    let (secrets, values) = (Secrets::default(), (0..40).map(|seed| drawn(seed, 32)));
    let listed: String = values.clone().map(|value| format!("{value}\nTOKEN={value}\n")).collect();
    assert_eq!(hidden(&secrets, &listed), "%\nTOKEN=%\n".repeat(40));
    assert_eq!(hidden(&secrets, &values.collect::<String>()), "%".repeat(40));
}

#[test]
fn a_stream_is_redacted_the_same_wherever_it_is_split() {
    let (known, other, block) = ("44aa55bb66cc77", drawn(7, 24), key_block("PRIVATE KEY"));
    let words = ["TOKEN=", "password: ", "ghp_", "://a:", "@", "\"", " ", " ", "\n", "\r", "中", "word1x", "44aa"];
    let words = [&words[..], &["<token>", "</", "('KEY',", "'", "keys: [", "str = ", ",", "x[Q2]v,L7p("]].concat();
    let long = "1".repeat(60_000);
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..600 {
        let padding = if round % 60 == 0 { long.as_str() } else { "" };
        let pieces = [&words[..], &[known, &other, &block[..100], &block[28..], padding, padding, padding]].concat();
        let text: String = (0..24).map(|_| *random.choice(&pieces).unwrap()).collect();
        let [whole, split] = [text.len() + 1, random.usize(1..40)].map(|size| {
            let (mut redactor, mut clean) = (Arc::new(given("A_KEY", known)).redactor(), Vec::new());
            text.as_bytes().chunks(size).for_each(|chunk| redactor.push(chunk, &mut |piece| clean.extend(piece)));
            let clean = String::from_utf8([clean, redactor.finish()].concat()).unwrap();
            marks_in(&clean).fold(clean.clone(), |text, mark| text.replace(mark, "%"))
        });
        assert_eq!(whole, split);
        assert!(!whole.contains(known));
    }
}

#[test]
fn a_secret_is_found_anywhere_in_an_endless_line() {
    let line = format!("{} token={} ", "x".repeat(3001), drawn(1, 30));
    let distinct: String = (0..100).map(|seed| line.replace(&drawn(1, 30), &drawn(seed, 30))).collect();
    assert_eq!(hidden(&Secrets::default(), &distinct), line.replace(&drawn(1, 30), "%").repeat(100));
}

#[test]
fn generated_passwords_are_hidden_despite_their_symbols() {
    let convex = format!("prod:happy-otter-123|{}", drawn(1, 60));
    for value in ["Xk9[mQ2]vL7pR4wZ8nB3", "aB3<x9Qz>Lm7Kp2Wv5Rt", "TcEokd5ihu,9lEmJc", &convex] {
        for shape in ["DB_PASSWORD=%", "password: % # old", "mongodb+srv://app:%@db.test/shop"] {
            assert_eq!(hidden(&Secrets::default(), &shape.replace('%', value)), shape);
        }
    }
    let alphabet: Vec<char> = ('!'..='~').filter(|c| !"\"'`\\".contains(*c)).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for (shape, most) in [("DB_PASSWORD='%'", 20), ("password: %", 80)] {
        let mut password = || (0..20).map(|_| *random.choice(&alphabet).unwrap()).collect::<String>();
        let lines = (0..1000).map(|_| shape.replace('%', &password()));
        let missed = lines.filter(|line| !Secrets::default().redact(line).contains(MARK)).count();
        assert!(missed <= most, "{missed} of 1000 as {shape}");
    }
}

#[test]
fn types_references_and_facts_about_a_secret_are_left_alone() {
    let about = format!("API_KEY_ID={0}\nTOKEN_SHA256={0}\nkey: {0}", drawn(1, 32));
    let lines = [
        "secret: Uint8Array",
        "let secret = utf8ToBytes",
        "secret = sha256",
        "imagePullSecret: harbor-k8s-registry",
        "existingSecret: shop-db2",
        "secret: RwLock<Rc<u8>>,",
        "password = \"^[a-zA-Z0-9]{8,}$\"",
        "TOKEN=${s3DbPw2Ro}",
        "PASSWORD_HASHER=argon2id",
        "https://cdn.test:8443/aB3dE9fG7hK/x@2",
        "const API_KEY: X509KeyUsageFlags = 2;",
        "const AUTH_DEFAULT: u32 = 4294967295u32;",
        "AUTH_LEVEL=MQMSGAUTHLEVEL",
        "const META_KEY: &str = \"io.modelcontextprotocol/serverInfo\";",
        &about,
    ];
    for line in lines {
        assert_eq!(Secrets::default().redact(line), line);
    }
}
