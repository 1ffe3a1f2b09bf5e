//! Renders a streamed reply as the REPL does: 4-character pieces, and a live preview after every 64 of them.
//! Each shape is measured at two sizes, which shows that the time grows with the length and no faster.

use divan::Bencher;
use dsanchor::ui::Markdown;

const SIZES: [usize; 2] = [200_000, 2_000_000];
const WIDTH: usize = 100;
const HEIGHT: usize = 40;

fn main() {
    divan::main();
}

fn stream(bencher: Bencher, opening: &str, repeated: &str, size: usize) {
    let reply: Vec<char> = opening.chars().chain(repeated.repeat(size / repeated.len()).chars()).collect();
    let pieces: Vec<String> = reply.chunks(4).map(String::from_iter).collect();
    bencher.bench(|| {
        let mut markdown = Markdown::default();
        for frame in pieces.chunks(64) {
            for piece in frame {
                divan::black_box(markdown.push(piece, WIDTH));
            }
            divan::black_box(markdown.preview(WIDTH, HEIGHT));
        }
        markdown.finish(WIDTH)
    });
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn mixed(bencher: Bencher, size: usize) {
    let section = "## Step\n\nThe **parser** calls `next` twice, so 第二个字符被跳过了。\n\n- one\n  - two\n\n\
                   ```rust\nlet next = chars.next(); // once\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n";
    stream(bencher, "", section, size);
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn one_code_block(bencher: Bencher, size: usize) {
    stream(bencher, "```typescript\n", "export const total = items.map((item) => item.price * 2); // sum\n", size);
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn one_line(bencher: Bencher, size: usize) {
    stream(bencher, "", "some **bold** words and `code` ", size);
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn one_table(bencher: Bencher, size: usize) {
    stream(bencher, "| name | value |\n|---|---|\n", "| `timeout` | how long a command may be silent |\n", size);
}
