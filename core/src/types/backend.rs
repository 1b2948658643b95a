//! The choice of instruction set.

use std::fmt;

use pleach_simd::Kernels;

/// The instructions that a scene computes with. All back ends give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Those that the build targets: by default SSE2 on x86-64 and NEON on AArch64.
    Portable,
    /// AVX2, which is detected at run time and needs no build flag.
    Avx2,
}

impl Backend {
    /// The fastest that this processor can run. A new scene uses it.
    pub fn best() -> Self {
        if Self::Avx2.is_available() {
            Self::Avx2
        } else {
            Self::Portable
        }
    }

    /// Whether this processor can run it.
    pub fn is_available(self) -> bool {
        self.kernels().is_some()
    }

    /// The kernels of this back end, or `None` if the processor cannot run them.
    pub(crate) fn kernels(self) -> Option<Kernels> {
        match self {
            Self::Portable => Some(Kernels::PORTABLE),
            Self::Avx2 => Kernels::avx2(),
        }
    }

    pub(crate) fn of(kernels: Kernels) -> Self {
        if kernels == Kernels::PORTABLE {
            Self::Portable
        } else {
            Self::Avx2
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
        })
    }
}
