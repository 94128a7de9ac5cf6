//! A PostgreSQL server in a temporary folder. `PG_BIN` names the folder of its programs.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use acceptance::run;
use harness::free_port;
use tempfile::TempDir;

const NOBODY: u32 = 65_534;

pub struct Postgres {
    dir: TempDir,
    port: u16,
    password: String,
}

impl Postgres {
    pub fn start() -> Self {
        let dir = TempDir::with_prefix("seckill-").expect("a temporary folder");
        let (password, password_file) = (format!("{:x}", fastrand::u128(..)), dir.path().join("password"));
        fs::write(&password_file, &password).expect("the folder is writable");
        // PostgreSQL refuses to run as root.
        if owner(dir.path()).0 == 0 {
            for path in [dir.path(), &password_file] {
                chown(path, Some(NOBODY), Some(NOBODY)).expect("root may give files away");
            }
        }
        let postgres = Self { dir, port: free_port(), password };
        run(postgres.command("initdb").args([
            "--username=shop",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]));
        let options = format!("-h 127.0.0.1 -p {} -k ''", postgres.port);
        run(postgres.command("pg_ctl").args(["start", "--wait", "--log=server.log", "-o", &options]));
        postgres
    }

    pub fn spring_settings(&self) -> [(&'static str, String); 3] {
        [
            ("SPRING_DATASOURCE_URL", format!("jdbc:postgresql://127.0.0.1:{}/postgres", self.port)),
            ("SPRING_DATASOURCE_USERNAME", "shop".into()),
            ("SPRING_DATASOURCE_PASSWORD", self.password.clone()),
        ]
    }

    /// A line for each row, with spaces between the columns.
    pub fn query(&self, sql: &str) -> String {
        let url = format!("postgresql://shop@127.0.0.1:{}/postgres", self.port);
        run(self.command("psql").args(["-XAt", "-F", " ", "-c", sql, &url]).env("PGPASSWORD", &self.password))
    }

    fn command(&self, program: &str) -> Command {
        let mut command =
            Command::new(PathBuf::from(env::var_os("PG_BIN").unwrap_or_default()).join(program));
        let (user, group) = owner(self.dir.path());
        command.uid(user).gid(group).current_dir(&self.dir).env("PGDATA", self.dir.path().join("data"));
        // Out of Ctrl-C's reach, so that the server is never half started when it is to be stopped.
        command.process_group(0);
        command
    }
}

fn owner(path: &Path) -> (u32, u32) {
    let metadata = path.metadata().expect("the folder exists");
    (metadata.uid(), metadata.gid())
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // It fails only if the server never started.
        let _ = self.command("pg_ctl").args(["stop", "--wait", "--mode=immediate"]).output();
    }
}
