//! What an operator must be able to trust: the data folder, backups, the link, Redis and the outside world.

mod backup_files;
mod backups;
mod clock;
mod damage;
mod dead_letters;
mod erasing;
mod folders;
mod full_disk;
mod link;
mod load;
mod migration;
mod operators;
mod redis_outages;
mod redis_tls;
mod redis_users;
mod screening;
mod settings;
mod support;
mod traces;
mod welcome;
