//! The Lua scripts, and the names of the keys that they touch.

use std::fmt::Display;
use std::sync::LazyLock;

use plenum_api::{SessionCode, SessionId};
use redis::{Cmd, ToRedisArgs};

pub(super) struct Script {
    pub(super) source: String,
    hash: String,
}

impl Script {
    fn new(file: &str) -> Self {
        let (shebang, body) = file.split_once('\n').expect("a script starts with its flags");
        let source = [shebang.trim_end(), include_str!("scripts/common.lua"), body].join("\n");
        Self {
            hash: redis::Script::new(&source).get_hash().to_owned(),
            source,
        }
    }

    /// A call that still lacks its arguments.
    pub(super) fn with_keys(&self, keys: &[impl ToRedisArgs]) -> Cmd {
        let mut call = Cmd::with_capacity(24, 768);
        call.arg("EVALSHA").arg(&self.hash).arg(keys.len()).arg(keys);
        call
    }
}

macro_rules! scripts {
    ($($name:ident),*) => {
        pub(super) struct Scripts {
            $(pub(super) $name: Script,)*
        }

        pub(super) static SCRIPTS: LazyLock<Scripts> = LazyLock::new(|| Scripts {
            $($name: Script::new(include_str!(concat!("scripts/", stringify!($name), ".lua"))),)*
        });

        impl Scripts {
            pub(super) fn all(&self) -> Vec<&Script> {
                vec![$(&self.$name),*]
            }
        }
    };
}
scripts!(
    append,
    read,
    erase,
    put_chunk,
    seal_snapshot,
    stage_chunk,
    import,
    leave_verdict,
    mark_present,
    present,
    probe,
    claim,
    settle,
    survey,
    forget_jobs
);

/// The braces are the hash tag that puts a partition's keys in one slot.
pub(super) fn key(partition: u8, name: impl Display) -> String {
    format!("plenum:{{{partition}}}:{name}")
}

pub(super) fn session_keys<const N: usize>(session: SessionId, parts: [&str; N]) -> [String; N] {
    let prefix = key(session.partition(), format_args!("session:{session}:"));
    parts.map(|part| [&prefix, part].concat())
}

pub(super) fn code_key(code: SessionCode) -> String {
    key(code.partition(), format_args!("code:{code}"))
}

pub(super) fn queue_keys(partition: u8, queue: crate::store::Queue) -> [String; 5] {
    ["ready", "later", "ages", "dead", "dead-jobs"].map(|part| key(partition, format_args!("{}:{part}", queue.0)))
}

/// With a node's name after it, the channel on which that node hears of this partition's sessions.
pub(super) fn bell_prefix(partition: u8) -> String {
    key(partition, "bell:")
}
