//! Pragmas. Unknown ones, and hints such as `unroll`, are dropped.

use super::Preprocessor;
use super::define::Meaning;
use crate::{Kind, Token};

/// A pragma that the parser needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pragma {
    /// The greatest alignment of a member from here on.
    Pack(Option<u32>),
    Contract(bool),
}

#[derive(Default)]
pub(super) struct Packing {
    current: Option<u32>,
    saved: Vec<Option<u32>>,
}

impl Preprocessor<'_> {
    /// `_Pragma("…")`
    pub(super) fn pragma_operator(&mut self, name: Token) {
        let Some(written) = self.parenthesized(name) else { return };
        let mut operand = Vec::new();
        self.expand_into(&written, name, &mut operand);
        let [Token { kind: Kind::String, symbol, .. }] = operand[..] else {
            return self.diagnostics.error(name.span(), "_Pragma takes one string literal");
        };
        let text = &self.symbols[symbol];
        let text = text[1..text.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
        let mut tokens = self.with_line("<pragma>", &text, Self::rest_of_line);
        for token in &mut tokens {
            *token = Token { kind: token.kind, symbol: token.symbol, ..name };
        }
        self.pragma(&tokens);
    }

    pub(super) fn pragma(&mut self, tokens: &[Token]) {
        self.note_pragma(tokens);
        let words: Vec<&str> = tokens.iter().map(|token| token.text(&self.symbols)).collect();
        let contract = match words[..] {
            ["OPENCL" | "STDC", "FP_CONTRACT", state] => state != "OFF",
            ["clang", "fp", "contract", "(", state, ")"] => state != "off",
            ["once"] => {
                self.included_once.insert(self.file.path.clone());
                return;
            }
            ["pack", ..] => return self.pack(tokens[0], &tokens[1..]),
            ["OPENCL", "EXTENSION", name, ":", "enable"]
                if name != "all" && !self.dialect.has_extension(name) =>
            {
                let message = format!("unsupported OpenCL extension '{name}' - ignoring");
                return self.diagnostics.warning(tokens[2].span(), message);
            }
            [action @ ("push_macro" | "pop_macro"), "(", name, ")"] => {
                let (push, name) = (action == "push_macro", name.trim_matches('"').to_string());
                return self.save_or_restore_macro(&name, push);
            }
            _ => return,
        };
        self.pragmas.push((self.output.len(), Pragma::Contract(contract)));
    }

    fn save_or_restore_macro(&mut self, name: &str, save: bool) {
        let name = self.symbols.intern(name);
        if save {
            let meaning = self.meaning(name).clone();
            self.saved_macros.entry(name).or_default().push(meaning);
        } else if let Some(meaning) = self.saved_macros.get_mut(&name).and_then(Vec::<Meaning>::pop)
        {
            self.names[name].meaning = meaning;
        }
    }

    /// `pack()`, `pack(n)`, `pack(push [, n])` or `pack(pop)`
    fn pack(&mut self, name: Token, operands: &[Token]) {
        let mut tokens = Vec::new();
        self.expand_into(operands, name, &mut tokens);
        let packing = &mut self.packing;
        if tokens.len() == 2 {
            packing.current = None;
        }
        for token in tokens {
            match token.text(&self.symbols) {
                "push" => packing.saved.push(packing.current),
                "pop" => packing.current = packing.saved.pop().unwrap_or(packing.current),
                bytes @ ("1" | "2" | "4" | "8" | "16") => packing.current = bytes.parse().ok(),
                "0" => packing.current = None,
                _ if token.kind == Kind::Number => {
                    self.diagnostics.warning(token.span(), "#pragma pack takes 1, 2, 4, 8 or 16");
                }
                _ => {}
            }
        }
        self.pragmas.push((self.output.len(), Pragma::Pack(packing.current)));
    }
}
