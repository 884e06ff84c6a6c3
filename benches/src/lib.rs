pub use peers::run;
