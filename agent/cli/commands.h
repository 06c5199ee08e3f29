/* The subcommands. Each takes the words after its verb and returns the exit status. */
#pragma once

typedef int Command(int argc, char **argv);

/* These touch neither cluster nor host. */
Command command_config, command_schedule;

Command command_status, command_doctor;
Command command_pause, command_unpause, command_hold, command_unhold, command_approve, command_request;
Command command_resume, command_restore;
