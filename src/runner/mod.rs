//! Produces traces: each trial in a sealed world of its own, many at once.

mod agent;
pub mod audit;
mod cohort_folder;
mod command_agent;
mod grade;
mod identity;
mod outside;
mod schedule;
mod services;
mod settle;
mod setup;
mod tape;
mod trial;
mod url_agent;
mod user;
mod world;

pub use cohort_folder::{CohortFolder, OnChange};
pub use grade::{Graded, grade_stored};
pub use outside::Outside;
pub use schedule::{Job, Made, Order, in_parallel};
pub use services::{judge, root_of};
pub use settle::shortfall;
pub use setup::Runner;
