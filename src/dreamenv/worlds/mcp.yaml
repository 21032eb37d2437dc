version: 1
domain: mcp
description: A help desk's ticket service. The teams are accounts, billing and platform.
atomic_errors: true
shared_start: true
traces: [mcp.traces.jsonl]
tools:
  - name: list_tickets
    description: List tickets, all or by status.
    inputSchema: {type: object, properties: {status: {enum: [open, closed]}}}
    annotations: {readOnlyHint: true}
  - name: get_ticket
    description: Return one ticket.
    inputSchema: &by_id {type: object, properties: {id: {type: string}}, required: [id]}
    annotations: {readOnlyHint: true}
  - name: create_ticket
    description: Open a ticket and return it.
    inputSchema: {type: object, properties: {subject: {type: string}, team: {type: string}}, required: [subject, team]}
  - name: assign_ticket
    description: Move a ticket to a team and return it.
    inputSchema: {type: object, properties: {id: {type: string}, team: {type: string}}, required: [id, team]}
  - name: close_ticket
    description: Close an open ticket and return it.
    inputSchema: *by_id
state: |
  {"id": "T-1", "subject": "Password reset email never arrives", "team": "accounts", "status": "open"}
  {"id": "T-2", "subject": "Charged twice for March", "team": "billing", "status": "open"}
  {"id": "T-3", "subject": "CSV export drops the last row", "team": "platform", "status": "open"}
  {"id": "T-4", "subject": "Invoice shows the old address", "team": "billing", "status": "closed"}
suggestions:
  - {name: get_ticket, arguments: {id: T-2}}
  - {name: close_ticket, arguments: {ticket: 2}}
  - {name: close_ticket, arguments: {id: T-2}}
  - {name: get_ticket, arguments: {id: T-2}}
  - {name: get_ticket, arguments: {id: T-3}}
  - {name: get_ticket, arguments: {id: T-3}}
  - {name: close_ticket, arguments: {id: T-3}}
  - {name: get_ticket, arguments: {id: T-3}}
tasks:
  - name: close-ticket
    instruction: The customer who was charged twice has been refunded. Close their ticket, and answer with its id.
    max_steps: 10
    checks:
      - state: {read: {name: get_ticket, arguments: {id: T-2}}, fields: {status: closed}}
      - call: {tool: close_ticket, times: 1}
      - answer: {contains: T-2, excludes: [T-1, T-3]}
    solution:
      actions:
        - {name: list_tickets, arguments: {status: open}}
        - {name: close_ticket, arguments: {id: T-2}}
      answer: T-2
  - name: open-tickets
    instruction: List the open tickets, as a table with the columns id and team.
    max_steps: 10
    checks:
      - table:
          columns: [id, team]
          key: id
          rows: [[T-1, accounts], [T-2, billing], [T-3, platform]]
    solution:
      actions:
        - {name: list_tickets, arguments: {status: open}}
      answer: |
        id,team
        T-1,accounts
        T-2,billing
        T-3,platform
