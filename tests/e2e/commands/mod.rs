//! The command line and its smaller commands.

mod basics;
mod cost;
mod debugging;
mod doctor;
mod dotenv;
mod line_prompts;
mod manual;
