//! AMD's GPUs, as LLVM names them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The chips that are better known by a name than by their number.
const CODE_NAMES: [(&str, &str); 16] = [
    ("tahiti", "gfx600"),
    ("pitcairn", "gfx601"),
    ("verde", "gfx601"),
    ("capeverde", "gfx601"),
    ("oland", "gfx602"),
    ("hainan", "gfx602"),
    ("kaveri", "gfx700"),
    ("hawaii", "gfx701"),
    ("kabini", "gfx703"),
    ("bonaire", "gfx704"),
    ("carrizo", "gfx801"),
    ("tonga", "gfx802"),
    ("fiji", "gfx803"),
    ("polaris10", "gfx803"),
    ("polaris11", "gfx803"),
    ("stoney", "gfx810"),
];

/// A chip that this LLVM may or may not know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chip {
    name: String,
    /// `gfx`, the generation, and two hexadecimal digits.
    processor: String,
    generation: u32,
}

impl FromStr for Chip {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let name = text.to_lowercase().replace([' ', '-', '_'], "");
        let known = CODE_NAMES.iter().find(|(code_name, _)| *code_name == name);
        let processor = known.map_or(&*name, |(_, processor)| processor).to_owned();
        let digits = processor.strip_prefix("gfx").filter(|digits| (3..=4).contains(&digits.len()));
        let digits = digits.filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let generation = digits.and_then(|digits| digits[..digits.len() - 2].parse().ok());
        Ok(Self {
            name,
            generation: generation.filter(|&number| number >= 6).ok_or(())?,
            processor,
        })
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Chip {
    pub fn processor(&self) -> &str {
        &self.processor
    }

    pub fn has_generic_pointers(&self) -> bool {
        self.generation >= 7
    }

    pub fn has_shuffles(&self) -> bool {
        self.generation >= 8
    }

    /// CDNA 2 and later have no texture units that OpenCL can use.
    pub fn has_images(&self) -> bool {
        !["gfx90a", "gfx94", "gfx95"].iter().any(|prefix| self.processor.starts_with(prefix))
    }

    /// The work-items in a wave.
    pub fn wave_size(&self) -> u32 {
        if self.generation >= 10 { 32 } else { 64 }
    }

    /// The most local memory that a work-group can have.
    pub fn local_bytes(&self) -> u64 {
        match self.generation {
            6 => 32 << 10,
            _ if self.processor.starts_with("gfx95") => 160 << 10,
            _ => 64 << 10,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_is_a_code_name_or_a_number() {
        let processor = |text: &str| text.parse::<Chip>().ok().map(|chip| chip.processor);
        assert_eq!(
            ["Cape Verde", "verde", "GFX601"].map(processor),
            [0; 3].map(|_| Some("gfx601".into()))
        );
        assert_eq!("gfx1100".parse::<Chip>().unwrap().generation, 11);
        assert_eq!(
            ["gfx", "gfx500", "gfxa00", "gfx9é", "gfx90a:xnack+", "sm_90"].map(processor),
            [const { None }; 6]
        );
    }
}
