"""The methods that judge one mention at a time: Rokach, Romano & Maimon's, and MTADL."""
