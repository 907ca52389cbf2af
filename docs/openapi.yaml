openapi: 3.1.0
info:
  title: A2A Platform management API
  version: '1'
paths:
  /api/v1/installation/audit-log/:
    get:
      operationId: installation_audit_log_list
      description: The changes that concern no one tenant.
      parameters:
      - in: query
        name: action
        schema:
          type: string
      - in: query
        name: actor
        schema:
          type: string
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: since
        schema:
          type: string
          format: date-time
      - in: query
        name: target
        schema:
          type: string
      - in: query
        name: until
        schema:
          type: string
          format: date-time
      tags:
      - installation
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedAuditEntryList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/installation/host-names/:
    get:
      operationId: installation_host_names_list
      description: 'For the operator: every tenant''s host names.'
      parameters:
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: pending
        schema:
          type: boolean
      tags:
      - installation
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedHostNameList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/installation/host-names/{id}/approve/:
    post:
      operationId: installation_host_names_approve_create
      description: 'For the operator: every tenant''s host names.'
      parameters:
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,9}$
        required: true
      tags:
      - installation
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HostName'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/installation/identity-provider/:
    get:
      operationId: installation_identity_provider_retrieve
      tags:
      - installation
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IdentityProvider'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    put:
      operationId: installation_identity_provider_update
      description: Add the provider, or change it. Fields that are left out keep their
        values.
      tags:
      - installation
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/IdentityProviderRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IdentityProvider'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: installation_identity_provider_destroy
      description: The accounts of its people go with it.
      tags:
      - installation
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/installation/operator-keys/:
    get:
      operationId: installation_operator_keys_list
      parameters:
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: role
        schema:
          type: string
          x-spec-enum-id: a8858e9dbae7952f
          enum:
          - developer
          - owner
          - viewer
        description: |-
          * `viewer` - Viewer
          * `developer` - Developer
          * `owner` - Owner
      tags:
      - installation
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedManagementKeyList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    post:
      operationId: installation_operator_keys_create
      tags:
      - installation
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ManagementKeyRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ManagementKeyWithSecret'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/installation/operator-keys/{id}/:
    get:
      operationId: installation_operator_keys_retrieve
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this management key.
        required: true
      tags:
      - installation
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ManagementKey'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: installation_operator_keys_destroy
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this management key.
        required: true
      tags:
      - installation
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/installation/operator-keys/{id}/rotate/:
    post:
      operationId: installation_operator_keys_rotate_create
      description: Make a successor with the same name and role. It expires no later
        than the key that asks for it.
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this management key.
        required: true
      tags:
      - installation
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/OverlapRequest'
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ManagementKeyWithSecret'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/:
    get:
      operationId: tenants_list
      description: The tenants that this key can see.
      parameters:
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: slug
        schema:
          type: string
      - in: query
        name: suspended
        schema:
          type: boolean
      tags:
      - tenants
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedTenantList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    post:
      operationId: tenants_create
      description: For the operator.
      tags:
      - tenants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewTenantRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CreatedTenant'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/:
    get:
      operationId: tenant_retrieve
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tenants
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tenant'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    patch:
      operationId: tenant_update
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tenants
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedTenantRequest'
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tenant'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: tenant_destroy
      description: For the operator. The tenant is gone at once, and workers then
        remove all its data.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tenants
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/:
    get:
      operationId: agents_list
      parameters:
      - in: query
        name: access
        schema:
          type: string
          x-spec-enum-id: 076d8e197dd30156
          enum:
          - private
          - public
        description: |-
          * `private` - Private
          * `public` - Public
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: paused
        schema:
          type: boolean
      - in: query
        name: q
        schema:
          type: string
        description: Part of the slug or name.
      - in: query
        name: runtime
        schema:
          type: string
          enum:
          - bundle
          - installed
          - llm
          - remote
        description: |-
          * `installed` - installed
          * `remote` - remote
          * `llm` - llm
          * `bundle` - bundle
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedAgentList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    post:
      operationId: agents_create
      description: Register an agent. It can be called at once.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewAgentRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/:
    get:
      operationId: agents_retrieve
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    patch:
      operationId: agents_partial_update
      description: Make a new revision. Each field given replaces that setting whole.
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedAgentChangeRequest'
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: agents_destroy
      description: |-
        Delete the agent with its tasks, revisions and secrets. If some tasks are unfinished, the answer is 409
        until `unfinishedTasks` says what to do with them.
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: query
        name: unfinishedTasks
        schema:
          enum:
          - cancel
          - finish
          type: string
          x-spec-enum-id: fe5dd0bced21e29d
          minLength: 1
        description: |-
          With `finish` it takes no new task, and goes after the last.

          * `cancel` - cancel
          * `finish` - finish
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/bundles/:
    get:
      operationId: agents_bundles_list
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedBuildSummaryList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    post:
      operationId: agents_bundles_create
      description: Upload a zip. If its build succeeds it becomes the agent, which
        need not exist yet.
      parameters:
      - in: query
        name: access
        schema:
          enum:
          - private
          - public
          type: string
          x-spec-enum-id: 076d8e197dd30156
          minLength: 1
        description: |-
          By default, as it is.

          * `private` - Private
          * `public` - Public
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: query
        name: allowedHosts
        schema:
          type: string
        description: Comma-separated; empty for none. By default, as they are.
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      requestBody:
        content:
          application/zip:
            schema:
              type: string
              format: binary
      security:
      - managementKey: []
      responses:
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Build'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/bundles/{id}/:
    get:
      operationId: agents_bundles_retrieve
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Build'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: agents_bundles_destroy
      description: Delete a build that is not live and has no unfinished task.
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,18}$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/host-names/:
    get:
      operationId: agents_host_names_list
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedHostNameList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    post:
      operationId: agents_host_names_create
      description: Ask for a host name. It has no effect until the operator approves
        it.
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/HostNameRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HostName'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/host-names/{id}/:
    delete:
      operationId: agents_host_names_destroy
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: id
        schema:
          type: string
          pattern: ^[0-9]{1,9}$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/import-card/:
    post:
      operationId: agents_import_card_create
      description: 'Replace `card`. The body is a 1.0 or 0.3 card''s file, as any
        media type, or `{"cardUrl": …}`.'
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: {}
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/logs/:
    get:
      operationId: agents_logs_list
      description: The log lines of all the agent's tasks, oldest first.
      parameters:
      - in: query
        name: after
        schema:
          type: integer
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        description: A line's id. By default, the latest lines.
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: query
        name: limit
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/AgentLogLine'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/pause/:
    post:
      operationId: agents_pause_create
      description: Refuse new tasks. Those that exist go on.
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/refresh-card/:
    post:
      operationId: agents_refresh_card_create
      description: Ask the runtime for the agent's own card again.
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/resume/:
    post:
      operationId: agents_resume_create
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/revisions/:
    get:
      operationId: agents_revisions_list
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRevisionList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/revisions/{number}/:
    get:
      operationId: agents_revisions_retrieve
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: number
        schema:
          type: string
          pattern: ^[0-9]{1,9}$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Revision'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/revisions/{number}/diff/:
    get:
      operationId: agents_revisions_diff_retrieve
      description: What this revision changed, as a unified diff.
      parameters:
      - in: query
        name: against
        schema:
          type: integer
          maximum: 2147483647
          minimum: 1
        description: By default, the revision before it.
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: number
        schema:
          type: string
          pattern: ^[0-9]{1,9}$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Diff'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/rollback/:
    post:
      operationId: agents_rollback_create
      description: Make a new revision that is like an old one. `access` and `allowedOrigins`
        stay as they are now.
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RollbackRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Agent'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/secrets/:
    get:
      operationId: agents_secrets_list
      description: A secret's value can be written, and never read.
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedSecretList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/agents/{agent}/secrets/{name}/:
    put:
      operationId: agents_secrets_update
      description: A secret's value can be written, and never read.
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SecretRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Secret'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: agents_secrets_destroy
      description: A secret's value can be written, and never read.
      parameters:
      - in: path
        name: agent
        schema:
          type: string
          pattern: ^[a-z0-9_-]+$
        required: true
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^/]+$
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - agents
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/audit-log/:
    get:
      operationId: audit_log_list
      description: Who changed what, newest first.
      parameters:
      - in: query
        name: action
        schema:
          type: string
      - in: query
        name: actor
        schema:
          type: string
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: since
        schema:
          type: string
          format: date-time
      - in: query
        name: target
        schema:
          type: string
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: query
        name: until
        schema:
          type: string
          format: date-time
      tags:
      - audit-log
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedAuditEntryList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/clients/:
    get:
      operationId: clients_list
      parameters:
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - in: query
        name: name
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: revoked
        schema:
          type: boolean
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - clients
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedClientList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    post:
      operationId: clients_create
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - clients
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ClientRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClientWithSecrets'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/clients/{client_id}/:
    get:
      operationId: clients_retrieve
      parameters:
      - in: path
        name: client_id
        schema:
          type: string
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - clients
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Client'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    patch:
      operationId: clients_partial_update
      parameters:
      - in: path
        name: client_id
        schema:
          type: string
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - clients
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedClientRequest'
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Client'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: clients_destroy
      description: Revoke the client, with all its secrets and tokens. Its tasks stay.
      parameters:
      - in: path
        name: client_id
        schema:
          type: string
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - clients
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/clients/{client_id}/rotate/:
    post:
      operationId: clients_rotate_create
      description: Issue a new secret and API key. An overlap of 0 also revokes every
        token.
      parameters:
      - in: path
        name: client_id
        schema:
          type: string
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - clients
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/OverlapRequest'
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClientWithSecrets'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/end-users/:
    get:
      operationId: end_users_list
      description: People who may let the tenant's clients act for them, and manage
        nothing.
      parameters:
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: subject
        schema:
          type: string
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - end-users
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedEndUserList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/end-users/{id}/:
    get:
      operationId: end_users_retrieve
      description: People who may let the tenant's clients act for them, and manage
        nothing.
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this end user.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - end-users
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EndUser'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: end_users_destroy
      description: People who may let the tenant's clients act for them, and manage
        nothing.
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this end user.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - end-users
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/export/:
    get:
      operationId: export_retrieve
      description: 'For owners and the operator: all the tenant''s data except its
        secrets, as a zip.'
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tenants
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/zip:
              schema:
                type: string
                format: binary
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/handlers/:
    get:
      operationId: handlers_list
      description: The handlers that this tenant may register with the `installed`
        runtime.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - handlers
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Handler'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/identity-provider/:
    get:
      operationId: identity_provider_retrieve
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - identity-provider
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IdentityProvider'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    put:
      operationId: identity_provider_update
      description: Add the provider, or change it. Fields that are left out keep their
        values.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - identity-provider
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/IdentityProviderRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IdentityProvider'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: identity_provider_destroy
      description: The accounts of its people go with it.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - identity-provider
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/invitations/:
    get:
      operationId: invitations_list
      parameters:
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - invitations
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedInvitationList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    post:
      operationId: invitations_create
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - invitations
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InvitationRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InvitationWithLink'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/invitations/{id}/:
    delete:
      operationId: invitations_destroy
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this invitation.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - invitations
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/management-keys/:
    get:
      operationId: management_keys_list
      parameters:
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: role
        schema:
          type: string
          x-spec-enum-id: a8858e9dbae7952f
          enum:
          - developer
          - owner
          - viewer
        description: |-
          * `viewer` - Viewer
          * `developer` - Developer
          * `owner` - Owner
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - management-keys
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedManagementKeyList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    post:
      operationId: management_keys_create
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - management-keys
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ManagementKeyRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ManagementKeyWithSecret'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/management-keys/{id}/:
    get:
      operationId: management_keys_retrieve
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this management key.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - management-keys
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ManagementKey'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: management_keys_destroy
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this management key.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - management-keys
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/management-keys/{id}/rotate/:
    post:
      operationId: management_keys_rotate_create
      description: Make a successor with the same name and role. It expires no later
        than the key that asks for it.
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this management key.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - management-keys
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/OverlapRequest'
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ManagementKeyWithSecret'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/members/:
    get:
      operationId: members_list
      parameters:
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: role
        schema:
          type: string
          x-spec-enum-id: a8858e9dbae7952f
          enum:
          - developer
          - owner
          - viewer
        description: |-
          * `viewer` - Viewer
          * `developer` - Developer
          * `owner` - Owner
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - members
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedMemberList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/members/{id}/:
    get:
      operationId: members_retrieve
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this membership.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - members
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Member'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    patch:
      operationId: members_partial_update
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this membership.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - members
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedMemberRequest'
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Member'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    delete:
      operationId: members_destroy
      description: The member's management keys, invitations and tokens go too.
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this membership.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - members
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/quotas/:
    get:
      operationId: quotas_retrieve
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - quotas
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Quotas'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    patch:
      operationId: quotas_partial_update
      description: For the operator.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - quotas
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedQuotasRequest'
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Quotas'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/resume/:
    post:
      operationId: resume_create
      description: For the operator. A suspended tenant's callers are refused, and
        its members can only look.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tenants
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tenant'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/runtimes/:
    get:
      operationId: runtimes_list
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - runtimes
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Runtime'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/runtimes/test/:
    post:
      operationId: runtimes_test_create
      description: Try an agent's config without saving it.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - runtimes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TrialRequest'
        required: true
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Finding'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/signing-keys/:
    get:
      operationId: signing_keys_list
      parameters:
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - signing-keys
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedSigningKeyList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    post:
      operationId: signing_keys_create
      description: 'Rotate: publish the next key. The present one stays published
        for a day after it stops signing.'
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - signing-keys
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RotationRequest'
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SigningKey'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/signing-keys/{kid}/:
    delete:
      operationId: signing_keys_destroy
      description: Revoke a key at once. If it was signing, another takes over.
      parameters:
      - in: path
        name: kid
        schema:
          type: string
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - signing-keys
      security:
      - managementKey: []
      responses:
        '204':
          description: No response body
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/suspend/:
    post:
      operationId: suspend_create
      description: For the operator. A suspended tenant's callers are refused, and
        its members can only look.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tenants
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tenant'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/tasks/:
    get:
      operationId: tasks_list
      description: 'Newest first. A page that ends at `searchedBackTo` may be short
        or empty: follow `next` until it is null.'
      parameters:
      - in: query
        name: agent
        schema:
          type: string
          minLength: 1
        description: A slug.
      - in: query
        name: client
        schema:
          type: string
          minLength: 1
        description: A client ID.
      - in: query
        name: contextId
        schema:
          type: string
          minLength: 1
      - in: query
        name: createdAfter
        schema:
          type: string
          format: date-time
      - in: query
        name: createdBefore
        schema:
          type: string
          format: date-time
      - in: query
        name: cursor
        schema:
          type: string
          default: ''
          maxLength: 100
      - in: query
        name: pageSize
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 50
      - in: query
        name: parentId
        schema:
          type: string
          minLength: 1
      - in: query
        name: q
        schema:
          type: string
          maxLength: 256
        description: A task's id, a context's id, or text near the start of the first
          message.
      - in: query
        name: runState
        schema:
          enum:
          - ready
          - leased
          - parked
          - held
          - done
          type: string
          x-spec-enum-id: aea95c5d94c7e8df
          minLength: 1
        description: |-
          * `ready` - Ready
          * `leased` - Leased
          * `parked` - Parked
          * `held` - Held
          * `done` - Done
      - in: query
        name: state
        schema:
          enum:
          - TASK_STATE_SUBMITTED
          - TASK_STATE_WORKING
          - TASK_STATE_COMPLETED
          - TASK_STATE_FAILED
          - TASK_STATE_CANCELED
          - TASK_STATE_INPUT_REQUIRED
          - TASK_STATE_REJECTED
          - TASK_STATE_AUTH_REQUIRED
          type: string
          x-spec-enum-id: f370426026c80871
          minLength: 1
        description: |-
          * `TASK_STATE_SUBMITTED` - TASK_STATE_SUBMITTED
          * `TASK_STATE_WORKING` - TASK_STATE_WORKING
          * `TASK_STATE_COMPLETED` - TASK_STATE_COMPLETED
          * `TASK_STATE_FAILED` - TASK_STATE_FAILED
          * `TASK_STATE_CANCELED` - TASK_STATE_CANCELED
          * `TASK_STATE_INPUT_REQUIRED` - TASK_STATE_INPUT_REQUIRED
          * `TASK_STATE_REJECTED` - TASK_STATE_REJECTED
          * `TASK_STATE_AUTH_REQUIRED` - TASK_STATE_AUTH_REQUIRED
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tasks
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskSummaryPage'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/tasks/{id}/:
    get:
      operationId: tasks_retrieve
      parameters:
      - in: path
        name: id
        schema:
          type: string
        description: A unique value identifying this task.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tasks
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskDetail'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/tasks/{id}/cancel/:
    post:
      operationId: tasks_cancel_create
      description: A cancelled task answers with itself, and one that ended otherwise
        with 409.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        description: A unique value identifying this task.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tasks
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskSummary'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/tasks/{id}/events/:
    get:
      operationId: tasks_events_retrieve
      description: What its streams carry, oldest first. `cursor` is the last `seq`
        seen.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          format: int64
          default: 0
      - in: path
        name: id
        schema:
          type: string
        description: A unique value identifying this task.
        required: true
      - in: query
        name: pageSize
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 50
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tasks
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskEventPage'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/tasks/{id}/journal/:
    get:
      operationId: tasks_journal_retrieve
      description: Its steps and waits, oldest first.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          format: int64
          default: 0
      - in: path
        name: id
        schema:
          type: string
        description: A unique value identifying this task.
        required: true
      - in: query
        name: pageSize
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 50
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tasks
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JournalEntryPage'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/tasks/{id}/logs/:
    get:
      operationId: tasks_logs_retrieve
      description: Its handler's log lines and tracebacks, oldest first. `cursor`
        is the last `id` seen.
      parameters:
      - in: query
        name: cursor
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          format: int64
          default: 0
      - in: path
        name: id
        schema:
          type: string
        description: A unique value identifying this task.
        required: true
      - in: query
        name: pageSize
        schema:
          type: integer
          maximum: 200
          minimum: 1
          default: 50
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tasks
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskLogLinePage'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/tasks/{id}/rerun/:
    post:
      operationId: tasks_rerun_create
      description: Start a new task that goes on from the step at which this one failed.
      parameters:
      - in: path
        name: id
        schema:
          type: string
        description: A unique value identifying this task.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - tasks
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskSummary'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/usage/:
    get:
      operationId: usage_list
      description: By agent, client and the UTC day on which each task began. It is
        up to a minute behind.
      parameters:
      - in: query
        name: agent
        schema:
          type: string
      - in: query
        name: clientId
        schema:
          type: string
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: since
        schema:
          type: string
          format: date
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      - in: query
        name: until
        schema:
          type: string
          format: date
      tags:
      - usage
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedUsageList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/usage/current/:
    get:
      operationId: usage_current_retrieve
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - usage
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/QuotaUse'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/webhook-attempts/:
    get:
      operationId: webhook_attempts_list
      description: Every call to a receiver in the last 30 days.
      parameters:
      - in: query
        name: configId
        schema:
          type: string
      - name: cursor
        required: false
        in: query
        description: The pagination cursor value.
        schema:
          type: string
      - in: query
        name: outcome
        schema:
          type: string
          x-spec-enum-id: c137acc21ce872cf
          enum:
          - delivered
          - expired
          - failed
          - gone
          - refused
          - retrying
        description: |-
          * `delivered` - Delivered
          * `retrying` - Failed, will be retried
          * `refused` - Refused, skipped
          * `expired` - Failed for three days, skipped
          * `gone` - Webhook stopped
          * `failed` - Failed when sent again
      - name: pageSize
        required: false
        in: query
        description: Number of results to return per page.
        schema:
          type: integer
      - in: query
        name: since
        schema:
          type: string
          format: date-time
      - in: query
        name: taskId
        schema:
          type: string
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhook-attempts
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedWebhookAttemptList'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/webhook-attempts/{id}/:
    get:
      operationId: webhook_attempts_retrieve
      description: Every call to a receiver in the last 30 days.
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this webhook attempt.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhook-attempts
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookAttempt'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/webhook-attempts/{id}/resend/:
    post:
      operationId: webhook_attempts_resend_create
      description: Make the same call again, now. The answer is the new attempt.
      parameters:
      - in: path
        name: id
        schema:
          type: integer
        description: A unique integer value identifying this webhook attempt.
        required: true
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhook-attempts
      security:
      - managementKey: []
      responses:
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookAttempt'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
  /api/v1/tenants/{tenant}/webhook-settings/:
    get:
      operationId: webhook_settings_retrieve
      description: Where the tenant's webhooks may go, and its certificate for mutual
        TLS.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhook-settings
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookSettings'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
    patch:
      operationId: webhook_settings_partial_update
      description: Where the tenant's webhooks may go, and its certificate for mutual
        TLS.
      parameters:
      - in: path
        name: tenant
        schema:
          type: string
        required: true
      tags:
      - webhook-settings
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedWebhookSettingsRequest'
      security:
      - managementKey: []
      responses:
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookSettings'
          description: ''
        4XX:
          $ref: '#/components/responses/Refusal'
components:
  schemas:
    Agent:
      type: object
      properties:
        slug:
          type: string
          maxLength: 63
          pattern: ^[-a-zA-Z0-9_]+$
        name:
          type: string
          maxLength: 200
        url:
          type: string
          format: uri
        cardUrl:
          type: string
          readOnly: true
        revision:
          type: integer
        paused:
          type: boolean
        closingAt:
          type:
          - string
          - 'null'
          format: date-time
        cardProblem:
          type: string
          description: Why the last refresh of its own card failed.
        createdAt:
          type: string
          format: date-time
        runtime:
          type: string
          maxLength: 30
        config:
          type: object
          additionalProperties: {}
          description: 'Each credential is shown as `{"sealed": …}`.'
        card:
          type: object
          additionalProperties: {}
        extendedCard:
          type:
          - object
          - 'null'
          additionalProperties: {}
        access:
          enum:
          - private
          - public
          type: string
          description: |-
            * `private` - Private
            * `public` - Public
          x-spec-enum-id: 076d8e197dd30156
        allowedOrigins:
          type: array
          items:
            type: string
        maxRunning:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        deadlineSeconds:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 0
          format: int64
      required:
      - allowedOrigins
      - card
      - cardProblem
      - cardUrl
      - config
      - extendedCard
      - revision
      - runtime
      - slug
      - url
    AgentLogLine:
      type: object
      properties:
        id:
          type: integer
        taskId:
          type: string
        at:
          type: string
          format: date-time
        level:
          type: string
        text:
          type: string
      required:
      - at
      - id
      - level
      - taskId
      - text
    AuditEntry:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        at:
          type: string
          format: date-time
          title: Time
        actor:
          type: string
          maxLength: 300
        action:
          type: string
          maxLength: 100
        target:
          type: string
          maxLength: 300
        detail:
          type: object
          additionalProperties: {}
      required:
      - action
      - actor
      - detail
      - id
      - target
    Build:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        state:
          enum:
          - queued
          - building
          - deployed
          - failed
          type: string
          description: |-
            * `queued` - queued
            * `building` - building
            * `deployed` - deployed
            * `failed` - failed
          x-spec-enum-id: ce12d0ecc7787b84
        problem:
          type: string
        revision:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        size:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        author:
          type: string
          maxLength: 300
        createdAt:
          type: string
          format: date-time
        finishedAt:
          type:
          - string
          - 'null'
          format: date-time
        log:
          type: string
      required:
      - author
      - id
      - size
    BuildSummary:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        state:
          enum:
          - queued
          - building
          - deployed
          - failed
          type: string
          description: |-
            * `queued` - queued
            * `building` - building
            * `deployed` - deployed
            * `failed` - failed
          x-spec-enum-id: ce12d0ecc7787b84
        problem:
          type: string
        revision:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        size:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        author:
          type: string
          maxLength: 300
        createdAt:
          type: string
          format: date-time
        finishedAt:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - author
      - id
      - size
    Capabilities:
      additionalProperties: false
      properties:
        extensions:
          anyOf:
          - items:
              $ref: '#/components/schemas/Extension'
            maxItems: 50
            type: array
          - type: 'null'
          default: null
          title: Extensions
      title: Capabilities
      type: object
    Client:
      type: object
      properties:
        clientId:
          type: string
          readOnly: true
          title: Client ID
        name:
          type: string
          maxLength: 200
        agents:
          type: array
          items:
            type: string
            maxLength: 100
          description: The slugs of the agents that it may call, or "*" for all.
          maxItems: 1000
        scopes:
          type: array
          items:
            enum:
            - send
            - read
            - push
            type: string
            description: |-
              * `send` - Send messages and cancel tasks
              * `read` - Read and follow tasks
              * `push` - Manage webhooks
            x-spec-enum-id: c22368e159322ce9
          maxItems: 10
        readsUsers:
          type: boolean
          title: May read its users' tasks
        clientType:
          enum:
          - confidential
          - public
          type: string
          description: |-
            * `confidential` - Confidential
            * `public` - Public
          x-spec-enum-id: 6de8a18fd0ba1b55
        redirectUris:
          type: array
          items:
            type: string
            maxLength: 1000
          maxItems: 20
        externalId:
          type: string
          title: Client ID at the identity provider
          maxLength: 255
        webhookAudience:
          type: string
          maxLength: 500
        requestsPerSecond:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
        maxStreams:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Open streams
        maxActiveTasks:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Queued and running tasks
        maxStoredBytes:
          type:
          - integer
          - 'null'
          maximum: 9007199254740992
          minimum: 1
          format: int64
          title: Stored bytes
        credentials:
          type: array
          items:
            $ref: '#/components/schemas/Credential'
          readOnly: true
        builtin:
          type: boolean
          readOnly: true
        createdAt:
          type: string
          format: date-time
          readOnly: true
        lastUsedAt:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
          title: Last used
        revokedAt:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
          title: Revoked
      required:
      - builtin
      - clientId
      - createdAt
      - credentials
      - lastUsedAt
      - name
      - revokedAt
    ClientRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 200
        agents:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 100
          description: The slugs of the agents that it may call, or "*" for all.
          maxItems: 1000
        scopes:
          type: array
          items:
            enum:
            - send
            - read
            - push
            type: string
            description: |-
              * `send` - Send messages and cancel tasks
              * `read` - Read and follow tasks
              * `push` - Manage webhooks
            x-spec-enum-id: c22368e159322ce9
          maxItems: 10
        readsUsers:
          type: boolean
          title: May read its users' tasks
        clientType:
          enum:
          - confidential
          - public
          type: string
          description: |-
            * `confidential` - Confidential
            * `public` - Public
          x-spec-enum-id: 6de8a18fd0ba1b55
        redirectUris:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 1000
          maxItems: 20
        externalId:
          type: string
          title: Client ID at the identity provider
          maxLength: 255
        webhookAudience:
          type: string
          maxLength: 500
        requestsPerSecond:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
        maxStreams:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Open streams
        maxActiveTasks:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Queued and running tasks
        maxStoredBytes:
          type:
          - integer
          - 'null'
          maximum: 9007199254740992
          minimum: 1
          format: int64
          title: Stored bytes
      required:
      - name
    ClientWithSecrets:
      type: object
      properties:
        clientId:
          type: string
          readOnly: true
          title: Client ID
        name:
          type: string
          maxLength: 200
        agents:
          type: array
          items:
            type: string
            maxLength: 100
          description: The slugs of the agents that it may call, or "*" for all.
          maxItems: 1000
        scopes:
          type: array
          items:
            enum:
            - send
            - read
            - push
            type: string
            description: |-
              * `send` - Send messages and cancel tasks
              * `read` - Read and follow tasks
              * `push` - Manage webhooks
            x-spec-enum-id: c22368e159322ce9
          maxItems: 10
        readsUsers:
          type: boolean
          title: May read its users' tasks
        clientType:
          enum:
          - confidential
          - public
          type: string
          description: |-
            * `confidential` - Confidential
            * `public` - Public
          x-spec-enum-id: 6de8a18fd0ba1b55
        redirectUris:
          type: array
          items:
            type: string
            maxLength: 1000
          maxItems: 20
        externalId:
          type: string
          title: Client ID at the identity provider
          maxLength: 255
        webhookAudience:
          type: string
          maxLength: 500
        requestsPerSecond:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
        maxStreams:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Open streams
        maxActiveTasks:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Queued and running tasks
        maxStoredBytes:
          type:
          - integer
          - 'null'
          maximum: 9007199254740992
          minimum: 1
          format: int64
          title: Stored bytes
        credentials:
          type: array
          items:
            $ref: '#/components/schemas/Credential'
          readOnly: true
        builtin:
          type: boolean
          readOnly: true
        createdAt:
          type: string
          format: date-time
          readOnly: true
        lastUsedAt:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
          title: Last used
        revokedAt:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
          title: Revoked
        clientSecret:
          type:
          - string
          - 'null'
          description: Shown this once.
        apiKey:
          type:
          - string
          - 'null'
          description: Shown this once.
      required:
      - apiKey
      - builtin
      - clientId
      - clientSecret
      - createdAt
      - credentials
      - lastUsedAt
      - name
      - revokedAt
    CreatedTenant:
      type: object
      properties:
        tenant:
          type: string
        managementKey:
          type: string
          description: Shown this once.
      required:
      - managementKey
      - tenant
    Credential:
      type: object
      properties:
        kind:
          enum:
          - secret
          - key
          type: string
          description: |-
            * `secret` - Client secret
            * `key` - API key
          x-spec-enum-id: 26293d39300a3e92
        hint:
          type: string
          maxLength: 8
        createdAt:
          type: string
          format: date-time
        expiresAt:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - hint
      - kind
    CredentialRequest:
      type: object
      properties:
        kind:
          enum:
          - secret
          - key
          type: string
          description: |-
            * `secret` - Client secret
            * `key` - API key
          x-spec-enum-id: 26293d39300a3e92
        hint:
          type: string
          minLength: 1
          maxLength: 8
        createdAt:
          type: string
          format: date-time
        expiresAt:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - hint
      - kind
    Diff:
      type: object
      properties:
        diff:
          type: string
      required:
      - diff
    EndUser:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          readOnly: true
        subject:
          type: string
          readOnly: true
          description: Who this is to agents.
        createdAt:
          type: string
          format: date-time
          readOnly: true
      required:
      - createdAt
      - id
      - name
      - subject
    Extension:
      additionalProperties: false
      properties:
        uri:
          maxLength: 2000
          minLength: 1
          title: Uri
          type: string
        description:
          default: ''
          title: Description
          type: string
        required:
          default: false
          title: Required
          type: boolean
        params:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          title: Params
      required:
      - uri
      title: Extension
      type: object
    Finding:
      type: object
      properties:
        detail:
          type: string
      required:
      - detail
    GroupRole:
      type: object
      properties:
        group:
          type: string
          maxLength: 500
        role:
          enum:
          - viewer
          - developer
          - owner
          - operator
          type: string
          description: |-
            * `viewer` - viewer
            * `developer` - developer
            * `owner` - owner
            * `operator` - operator
          x-spec-enum-id: 64d74b1178e04c8b
        tenant:
          type: string
          description: For the installation's provider only.
          maxLength: 63
      required:
      - group
      - role
    GroupRoleRequest:
      type: object
      properties:
        group:
          type: string
          minLength: 1
          maxLength: 500
        role:
          enum:
          - viewer
          - developer
          - owner
          - operator
          type: string
          description: |-
            * `viewer` - viewer
            * `developer` - developer
            * `owner` - owner
            * `operator` - operator
          x-spec-enum-id: 64d74b1178e04c8b
        tenant:
          type: string
          minLength: 1
          description: For the installation's provider only.
          maxLength: 63
      required:
      - group
      - role
    Handler:
      type: object
      properties:
        handler:
          type: string
        card:
          type: object
          additionalProperties: {}
      required:
      - card
      - handler
    HostName:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          maxLength: 253
        tenant:
          type: string
          readOnly: true
        agent:
          type: string
          readOnly: true
        createdAt:
          type: string
          format: date-time
          readOnly: true
        approvedAt:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
      required:
      - agent
      - approvedAt
      - createdAt
      - id
      - name
      - tenant
    HostNameRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 253
      required:
      - name
    IdentityProvider:
      type: object
      properties:
        issuer:
          type: string
          maxLength: 500
        clientId:
          type: string
          title: Client ID
          maxLength: 255
        scopes:
          type: string
          maxLength: 500
        groupsClaim:
          type: string
          maxLength: 200
        groupRoles:
          type: array
          items:
            $ref: '#/components/schemas/GroupRole'
          maxItems: 1000
        admitsEndUsers:
          type: boolean
          title: People without a role are end users
        audience:
          type: string
          title: Audience of access tokens
          maxLength: 500
        redirectUri:
          type: string
          readOnly: true
          description: Register this at the provider.
      required:
      - issuer
      - redirectUri
    IdentityProviderRequest:
      type: object
      properties:
        issuer:
          type: string
          minLength: 1
          maxLength: 500
        clientId:
          type: string
          title: Client ID
          maxLength: 255
        clientSecret:
          type:
          - string
          - 'null'
          writeOnly: true
          minLength: 1
          maxLength: 2000
        scopes:
          type: string
          minLength: 1
          maxLength: 500
        groupsClaim:
          type: string
          minLength: 1
          maxLength: 200
        groupRoles:
          type: array
          items:
            $ref: '#/components/schemas/GroupRoleRequest'
          maxItems: 1000
        admitsEndUsers:
          type: boolean
          title: People without a role are end users
        audience:
          type: string
          title: Audience of access tokens
          maxLength: 500
      required:
      - issuer
    Invitation:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        role:
          enum:
          - viewer
          - developer
          - owner
          - ''
          type: string
          x-spec-enum-id: a8858e9dbae7952f
          description: |-
            An empty role invites an end user.

            * `viewer` - Viewer
            * `developer` - Developer
            * `owner` - Owner
        note:
          type: string
          title: Who it is for
          maxLength: 200
        createdAt:
          type: string
          format: date-time
          readOnly: true
        expiresAt:
          type: string
          format: date-time
          readOnly: true
          title: Expires
      required:
      - createdAt
      - expiresAt
      - id
      - role
    InvitationRequest:
      type: object
      properties:
        role:
          enum:
          - viewer
          - developer
          - owner
          - ''
          type: string
          x-spec-enum-id: a8858e9dbae7952f
          description: |-
            An empty role invites an end user.

            * `viewer` - Viewer
            * `developer` - Developer
            * `owner` - Owner
        note:
          type: string
          title: Who it is for
          maxLength: 200
      required:
      - role
    InvitationWithLink:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        role:
          enum:
          - viewer
          - developer
          - owner
          - ''
          type: string
          x-spec-enum-id: a8858e9dbae7952f
          description: |-
            An empty role invites an end user.

            * `viewer` - Viewer
            * `developer` - Developer
            * `owner` - Owner
        note:
          type: string
          title: Who it is for
          maxLength: 200
        createdAt:
          type: string
          format: date-time
          readOnly: true
        expiresAt:
          type: string
          format: date-time
          readOnly: true
          title: Expires
        url:
          type: string
          description: Shown this once. Whoever opens it first can accept.
      required:
      - createdAt
      - expiresAt
      - id
      - role
      - url
    JournalEntry:
      type: object
      properties:
        key:
          type: string
        parentKey:
          type:
          - string
          - 'null'
        kind:
          type: string
        name:
          type: string
        state:
          type: string
        started:
          type: string
          format: date-time
        ended:
          type:
          - string
          - 'null'
          format: date-time
        due:
          type:
          - string
          - 'null'
          format: date-time
        attempts:
          type: integer
        value: {}
        omitted:
          type: string
          description: 'Why there is no value: `credential` or `large`.'
      required:
      - attempts
      - due
      - ended
      - key
      - kind
      - name
      - omitted
      - parentKey
      - started
      - state
      - value
    JournalEntryPage:
      type: object
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/JournalEntry'
      required:
      - next
      - results
    ManagementKey:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          maxLength: 100
        role:
          enum:
          - viewer
          - developer
          - owner
          type: string
          description: |-
            * `viewer` - Viewer
            * `developer` - Developer
            * `owner` - Owner
          x-spec-enum-id: a8858e9dbae7952f
        hint:
          type: string
          readOnly: true
        member:
          type:
          - string
          - 'null'
          readOnly: true
        replaced:
          type: boolean
          readOnly: true
        createdAt:
          type: string
          format: date-time
          readOnly: true
        expiresAt:
          type: string
          format: date-time
          description: By default in a year. Never later than the key that makes it.
        lastUsedAt:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
          title: Last used
      required:
      - createdAt
      - hint
      - id
      - lastUsedAt
      - member
      - name
      - replaced
    ManagementKeyRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 100
        role:
          enum:
          - viewer
          - developer
          - owner
          type: string
          description: |-
            * `viewer` - Viewer
            * `developer` - Developer
            * `owner` - Owner
          x-spec-enum-id: a8858e9dbae7952f
        expiresAt:
          type: string
          format: date-time
          description: By default in a year. Never later than the key that makes it.
      required:
      - name
    ManagementKeyWithSecret:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          maxLength: 100
        role:
          enum:
          - viewer
          - developer
          - owner
          type: string
          description: |-
            * `viewer` - Viewer
            * `developer` - Developer
            * `owner` - Owner
          x-spec-enum-id: a8858e9dbae7952f
        hint:
          type: string
          readOnly: true
        member:
          type:
          - string
          - 'null'
          readOnly: true
        replaced:
          type: boolean
          readOnly: true
        createdAt:
          type: string
          format: date-time
          readOnly: true
        expiresAt:
          type: string
          format: date-time
          description: By default in a year. Never later than the key that makes it.
        lastUsedAt:
          type:
          - string
          - 'null'
          format: date-time
          readOnly: true
          title: Last used
        managementKey:
          type: string
          description: Shown this once.
      required:
      - createdAt
      - hint
      - id
      - lastUsedAt
      - managementKey
      - member
      - name
      - replaced
    Member:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        name:
          type: string
          readOnly: true
        subject:
          type: string
          readOnly: true
          description: Who this is to agents.
        createdAt:
          type: string
          format: date-time
          readOnly: true
        role:
          enum:
          - viewer
          - developer
          - owner
          type: string
          description: |-
            * `viewer` - Viewer
            * `developer` - Developer
            * `owner` - Owner
          x-spec-enum-id: a8858e9dbae7952f
        fromGroups:
          type: boolean
          readOnly: true
      required:
      - createdAt
      - fromGroups
      - id
      - name
      - role
      - subject
    NewAgentRequest:
      additionalProperties: false
      properties:
        runtime:
          enum:
          - installed
          - remote
          - llm
          - bundle
          title: Runtime
          type: string
        config:
          additionalProperties: true
          description: The runtime's own settings.
          title: Config
          type: object
        card:
          anyOf:
          - $ref: '#/components/schemas/Profile'
          - type: 'null'
          default: null
          description: Laid over the card that the runtime gives.
        extendedCard:
          anyOf:
          - $ref: '#/components/schemas/Profile'
          - type: 'null'
          default: null
          description: What only authenticated callers see.
        access:
          default: private
          enum:
          - private
          - public
          title: Access
          type: string
        allowedOrigins:
          default: []
          description: The web pages that may call it.
          items:
            maxLength: 300
            type: string
          maxItems: 100
          title: Allowedorigins
          type: array
        maxRunning:
          anyOf:
          - maximum: 1000000000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: How many of its tasks may run at once.
          title: Maxrunning
        deadlineSeconds:
          anyOf:
          - maximum: 1000000000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: A task that is not finished by then fails.
          title: Deadlineseconds
        slug:
          maxLength: 63
          pattern: ^[a-z0-9]([a-z0-9_-]*[a-z0-9])?$
          title: Slug
          type: string
      required:
      - runtime
      - config
      - slug
      title: NewAgent
      type: object
    NewTenantRequest:
      type: object
      properties:
        slug:
          type: string
          minLength: 1
          maxLength: 63
          pattern: ^[a-z0-9]([a-z0-9_-]*[a-z0-9])?$
        name:
          type: string
          maxLength: 200
        unlimited:
          type: boolean
          description: Lift its quotas.
      required:
      - slug
    OverlapRequest:
      type: object
      properties:
        overlapSeconds:
          type: integer
          maximum: 2592000
          minimum: 0
          default: 86400
          description: How long what is replaced keeps working.
    PaginatedAgentList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Agent'
    PaginatedAuditEntryList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/AuditEntry'
    PaginatedBuildSummaryList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/BuildSummary'
    PaginatedClientList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Client'
    PaginatedEndUserList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/EndUser'
    PaginatedHostNameList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/HostName'
    PaginatedInvitationList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Invitation'
    PaginatedManagementKeyList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/ManagementKey'
    PaginatedMemberList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Member'
    PaginatedRevisionList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Revision'
    PaginatedSecretList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Secret'
    PaginatedSigningKeyList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/SigningKey'
    PaginatedTenantList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Tenant'
    PaginatedUsageList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/Usage'
    PaginatedWebhookAttemptList:
      type: object
      required:
      - results
      properties:
        next:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cD00ODY%3D"
        previous:
          type: string
          nullable: true
          format: uri
          example: http://api.example.org/accounts/?cursor=cj0xJnA9NDg3
        results:
          type: array
          items:
            $ref: '#/components/schemas/WebhookAttempt'
    PatchedAgentChangeRequest:
      additionalProperties: false
      properties:
        runtime:
          enum:
          - installed
          - remote
          - llm
          - bundle
          title: Runtime
          type: string
        config:
          additionalProperties: true
          description: The runtime's own settings.
          title: Config
          type: object
        card:
          anyOf:
          - $ref: '#/components/schemas/Profile'
          - type: 'null'
          description: Laid over the card that the runtime gives.
        extendedCard:
          anyOf:
          - $ref: '#/components/schemas/Profile'
          - type: 'null'
          description: What only authenticated callers see.
        access:
          enum:
          - private
          - public
          title: Access
          type: string
        allowedOrigins:
          description: The web pages that may call it.
          items:
            maxLength: 300
            type: string
          maxItems: 100
          title: Allowedorigins
          type: array
        maxRunning:
          anyOf:
          - maximum: 1000000000
            minimum: 1
            type: integer
          - type: 'null'
          description: How many of its tasks may run at once.
          title: Maxrunning
        deadlineSeconds:
          anyOf:
          - maximum: 1000000000
            minimum: 1
            type: integer
          - type: 'null'
          description: A task that is not finished by then fails.
          title: Deadlineseconds
      title: AgentChange
      type: object
    PatchedClientRequest:
      type: object
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 200
        agents:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 100
          description: The slugs of the agents that it may call, or "*" for all.
          maxItems: 1000
        scopes:
          type: array
          items:
            enum:
            - send
            - read
            - push
            type: string
            description: |-
              * `send` - Send messages and cancel tasks
              * `read` - Read and follow tasks
              * `push` - Manage webhooks
            x-spec-enum-id: c22368e159322ce9
          maxItems: 10
        readsUsers:
          type: boolean
          title: May read its users' tasks
        clientType:
          enum:
          - confidential
          - public
          type: string
          description: |-
            * `confidential` - Confidential
            * `public` - Public
          x-spec-enum-id: 6de8a18fd0ba1b55
        redirectUris:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 1000
          maxItems: 20
        externalId:
          type: string
          title: Client ID at the identity provider
          maxLength: 255
        webhookAudience:
          type: string
          maxLength: 500
        requestsPerSecond:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
        maxStreams:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Open streams
        maxActiveTasks:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Queued and running tasks
        maxStoredBytes:
          type:
          - integer
          - 'null'
          maximum: 9007199254740992
          minimum: 1
          format: int64
          title: Stored bytes
    PatchedMemberRequest:
      type: object
      properties:
        role:
          enum:
          - viewer
          - developer
          - owner
          type: string
          description: |-
            * `viewer` - Viewer
            * `developer` - Developer
            * `owner` - Owner
          x-spec-enum-id: a8858e9dbae7952f
    PatchedQuotasRequest:
      type: object
      description: Null is unlimited.
      properties:
        requestsPerSecond:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
        maxStreams:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Open streams
        maxActiveTasks:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Queued and running tasks
        maxStoredBytes:
          type:
          - integer
          - 'null'
          maximum: 9007199254740992
          minimum: 1
          format: int64
          title: Stored bytes
        maxRunning:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Tasks running at once
    PatchedTenantRequest:
      type: object
      properties:
        name:
          type: string
          maxLength: 200
        retentionDays:
          type:
          - integer
          - 'null'
          maximum: 36500
          minimum: 1
          title: Days to keep finished tasks
        keyRotationDays:
          type:
          - integer
          - 'null'
          maximum: 36500
          minimum: 1
          title: Days between signing keys
    PatchedWebhookSettingsRequest:
      type: object
      properties:
        domains:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 255
        requireChallenge:
          type: boolean
        certificate:
          type: string
        certificateKey:
          type: string
          writeOnly: true
          minLength: 1
        certificateHosts:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 255
    Profile:
      additionalProperties: false
      description: Every field is optional, because one profile is laid over another.
        An empty URL removes the one below.
      properties:
        name:
          anyOf:
          - maxLength: 200
            minLength: 1
            type: string
          - type: 'null'
          default: null
          title: Name
        description:
          anyOf:
          - minLength: 1
            type: string
          - type: 'null'
          default: null
          title: Description
        version:
          anyOf:
          - maxLength: 200
            minLength: 1
            type: string
          - type: 'null'
          default: null
          title: Version
        provider:
          anyOf:
          - $ref: '#/components/schemas/Provider'
          - type: 'null'
          default: null
        documentationUrl:
          anyOf:
          - maxLength: 2000
            type: string
          - type: 'null'
          default: null
          title: Documentationurl
        iconUrl:
          anyOf:
          - maxLength: 2000
            type: string
          - type: 'null'
          default: null
          title: Iconurl
        capabilities:
          anyOf:
          - $ref: '#/components/schemas/Capabilities'
          - type: 'null'
          default: null
        defaultInputModes:
          anyOf:
          - items:
              minLength: 1
              type: string
            maxItems: 100
            minItems: 1
            type: array
          - type: 'null'
          default: null
          title: Defaultinputmodes
        defaultOutputModes:
          anyOf:
          - items:
              minLength: 1
              type: string
            maxItems: 100
            minItems: 1
            type: array
          - type: 'null'
          default: null
          title: Defaultoutputmodes
        skills:
          anyOf:
          - items:
              $ref: '#/components/schemas/Skill'
            maxItems: 500
            minItems: 1
            type: array
          - type: 'null'
          default: null
          title: Skills
      title: Profile
      type: object
    Provider:
      additionalProperties: false
      properties:
        organization:
          maxLength: 200
          minLength: 1
          title: Organization
          type: string
        url:
          maxLength: 2000
          minLength: 1
          title: Url
          type: string
      required:
      - organization
      - url
      title: Provider
      type: object
    QuotaUse:
      type: object
      properties:
        activeTasks:
          type: integer
          description: Queued or running.
        running:
          type: integer
        storedBytes:
          type: integer
      required:
      - activeTasks
      - running
      - storedBytes
    Quotas:
      type: object
      description: Null is unlimited.
      properties:
        requestsPerSecond:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
        maxStreams:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Open streams
        maxActiveTasks:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Queued and running tasks
        maxStoredBytes:
          type:
          - integer
          - 'null'
          maximum: 9007199254740992
          minimum: 1
          format: int64
          title: Stored bytes
        maxRunning:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Tasks running at once
    QuotasRequest:
      type: object
      description: Null is unlimited.
      properties:
        requestsPerSecond:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
        maxStreams:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Open streams
        maxActiveTasks:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Queued and running tasks
        maxStoredBytes:
          type:
          - integer
          - 'null'
          maximum: 9007199254740992
          minimum: 1
          format: int64
          title: Stored bytes
        maxRunning:
          type:
          - integer
          - 'null'
          maximum: 1000000000
          minimum: 1
          title: Tasks running at once
    Revision:
      type: object
      properties:
        number:
          type: integer
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        runtime:
          type: string
          maxLength: 30
        config:
          type: object
          additionalProperties: {}
          description: 'Each credential is shown as `{"sealed": …}`.'
        card:
          type: object
          additionalProperties: {}
        extendedCard:
          type:
          - object
          - 'null'
          additionalProperties: {}
        access:
          enum:
          - private
          - public
          type: string
          description: |-
            * `private` - Private
            * `public` - Public
          x-spec-enum-id: 076d8e197dd30156
        allowedOrigins:
          type: array
          items:
            type: string
        maxRunning:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        deadlineSeconds:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: 0
          format: int64
        runtimeCard:
          type: object
          additionalProperties: {}
        author:
          type: string
          maxLength: 300
        note:
          type: string
          maxLength: 200
        createdAt:
          type: string
          format: date-time
      required:
      - allowedOrigins
      - author
      - card
      - config
      - extendedCard
      - number
      - runtime
      - runtimeCard
    RollbackRequest:
      type: object
      properties:
        revision:
          type: integer
          maximum: 2147483647
          minimum: 1
      required:
      - revision
    RotationRequest:
      type: object
      properties:
        immediately:
          type: boolean
          default: false
          description: Sign with it now, not in 15 minutes.
    Runtime:
      type: object
      properties:
        name:
          type: string
        configSchema:
          type: object
          additionalProperties: {}
          description: The JSON Schema of its `config`.
      required:
      - configSchema
      - name
    Secret:
      type: object
      properties:
        name:
          type: string
          readOnly: true
        updatedAt:
          type: string
          format: date-time
          readOnly: true
      required:
      - name
      - updatedAt
    SecretRequest:
      type: object
      properties:
        value:
          type: string
          writeOnly: true
          minLength: 1
      required:
      - value
    SigningKey:
      type: object
      properties:
        kid:
          type: string
          maxLength: 64
        state:
          enum:
          - pending
          - active
          - retired
          type: string
          description: |-
            * `pending` - pending
            * `active` - active
            * `retired` - retired
          x-spec-enum-id: 09aa13ebd821afae
        createdAt:
          type: string
          format: date-time
        signsFrom:
          type: string
          format: date-time
        signsUntil:
          type:
          - string
          - 'null'
          format: date-time
        expiresAt:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - kid
      - signsFrom
      - state
    Skill:
      additionalProperties: false
      properties:
        id:
          maxLength: 200
          minLength: 1
          title: Id
          type: string
        name:
          maxLength: 200
          minLength: 1
          title: Name
          type: string
        description:
          minLength: 1
          title: Description
          type: string
        tags:
          items:
            maxLength: 200
            minLength: 1
            type: string
          maxItems: 100
          minItems: 1
          title: Tags
          type: array
        examples:
          default: []
          items:
            minLength: 1
            type: string
          maxItems: 100
          title: Examples
          type: array
        inputModes:
          default: []
          items:
            minLength: 1
            type: string
          maxItems: 100
          title: Inputmodes
          type: array
        outputModes:
          default: []
          items:
            minLength: 1
            type: string
          maxItems: 100
          title: Outputmodes
          type: array
      required:
      - id
      - name
      - description
      - tags
      title: Skill
      type: object
    TaskDetail:
      type: object
      properties:
        id:
          type: string
          format: uuid
        contextId:
          type: string
        agent:
          type: string
        revision:
          type: integer
        client:
          type:
          - string
          - 'null'
        owner:
          type: string
          description: The client and end user; empty if anonymous.
        parentId:
          type:
          - string
          - 'null'
          format: uuid
        state:
          enum:
          - TASK_STATE_SUBMITTED
          - TASK_STATE_WORKING
          - TASK_STATE_COMPLETED
          - TASK_STATE_FAILED
          - TASK_STATE_CANCELED
          - TASK_STATE_INPUT_REQUIRED
          - TASK_STATE_REJECTED
          - TASK_STATE_AUTH_REQUIRED
          type: string
          description: |-
            * `TASK_STATE_SUBMITTED` - TASK_STATE_SUBMITTED
            * `TASK_STATE_WORKING` - TASK_STATE_WORKING
            * `TASK_STATE_COMPLETED` - TASK_STATE_COMPLETED
            * `TASK_STATE_FAILED` - TASK_STATE_FAILED
            * `TASK_STATE_CANCELED` - TASK_STATE_CANCELED
            * `TASK_STATE_INPUT_REQUIRED` - TASK_STATE_INPUT_REQUIRED
            * `TASK_STATE_REJECTED` - TASK_STATE_REJECTED
            * `TASK_STATE_AUTH_REQUIRED` - TASK_STATE_AUTH_REQUIRED
          x-spec-enum-id: f370426026c80871
        runState:
          enum:
          - ready
          - leased
          - parked
          - held
          - done
          type: string
          description: |-
            * `ready` - Ready
            * `leased` - Leased
            * `parked` - Parked
            * `held` - Held
            * `done` - Done
          x-spec-enum-id: aea95c5d94c7e8df
        heldReason:
          type: string
        preview:
          type: string
          readOnly: true
        createdAt:
          type: string
          format: date-time
        statusAt:
          type: string
          format: date-time
        wakeAt:
          type:
          - string
          - 'null'
          format: date-time
        deadlineAt:
          type:
          - string
          - 'null'
          format: date-time
        storedBytes:
          type: integer
        inputTokens:
          type: integer
        outputTokens:
          type: integer
        task:
          type: object
          additionalProperties: {}
          readOnly: true
          description: The A2A Task, with its history and artifacts.
      required:
      - agent
      - client
      - contextId
      - createdAt
      - deadlineAt
      - heldReason
      - id
      - inputTokens
      - outputTokens
      - owner
      - parentId
      - preview
      - revision
      - runState
      - state
      - statusAt
      - storedBytes
      - task
      - wakeAt
    TaskEvent:
      type: object
      properties:
        seq:
          type: integer
        at:
          type: string
          format: date-time
        event:
          type: object
          additionalProperties: {}
          description: A StreamResponse.
        message:
          type:
          - object
          - 'null'
          additionalProperties: {}
          description: The caller's message that caused it.
      required:
      - at
      - event
      - message
      - seq
    TaskEventPage:
      type: object
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/TaskEvent'
      required:
      - next
      - results
    TaskLogLine:
      type: object
      properties:
        id:
          type: integer
        at:
          type: string
          format: date-time
        level:
          type: string
        text:
          type: string
      required:
      - at
      - id
      - level
      - text
    TaskLogLinePage:
      type: object
      properties:
        next:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/TaskLogLine'
      required:
      - next
      - results
    TaskSummary:
      type: object
      properties:
        id:
          type: string
          format: uuid
        contextId:
          type: string
        agent:
          type: string
        revision:
          type: integer
        client:
          type:
          - string
          - 'null'
        owner:
          type: string
          description: The client and end user; empty if anonymous.
        parentId:
          type:
          - string
          - 'null'
          format: uuid
        state:
          enum:
          - TASK_STATE_SUBMITTED
          - TASK_STATE_WORKING
          - TASK_STATE_COMPLETED
          - TASK_STATE_FAILED
          - TASK_STATE_CANCELED
          - TASK_STATE_INPUT_REQUIRED
          - TASK_STATE_REJECTED
          - TASK_STATE_AUTH_REQUIRED
          type: string
          description: |-
            * `TASK_STATE_SUBMITTED` - TASK_STATE_SUBMITTED
            * `TASK_STATE_WORKING` - TASK_STATE_WORKING
            * `TASK_STATE_COMPLETED` - TASK_STATE_COMPLETED
            * `TASK_STATE_FAILED` - TASK_STATE_FAILED
            * `TASK_STATE_CANCELED` - TASK_STATE_CANCELED
            * `TASK_STATE_INPUT_REQUIRED` - TASK_STATE_INPUT_REQUIRED
            * `TASK_STATE_REJECTED` - TASK_STATE_REJECTED
            * `TASK_STATE_AUTH_REQUIRED` - TASK_STATE_AUTH_REQUIRED
          x-spec-enum-id: f370426026c80871
        runState:
          enum:
          - ready
          - leased
          - parked
          - held
          - done
          type: string
          description: |-
            * `ready` - Ready
            * `leased` - Leased
            * `parked` - Parked
            * `held` - Held
            * `done` - Done
          x-spec-enum-id: aea95c5d94c7e8df
        heldReason:
          type: string
        preview:
          type: string
          readOnly: true
        createdAt:
          type: string
          format: date-time
        statusAt:
          type: string
          format: date-time
        wakeAt:
          type:
          - string
          - 'null'
          format: date-time
        deadlineAt:
          type:
          - string
          - 'null'
          format: date-time
        storedBytes:
          type: integer
        inputTokens:
          type: integer
        outputTokens:
          type: integer
      required:
      - agent
      - client
      - contextId
      - createdAt
      - deadlineAt
      - heldReason
      - id
      - inputTokens
      - outputTokens
      - owner
      - parentId
      - preview
      - revision
      - runState
      - state
      - statusAt
      - storedBytes
      - wakeAt
    TaskSummaryPage:
      type: object
      properties:
        searchedBackTo:
          type:
          - string
          - 'null'
          format: date-time
        next:
          type:
          - string
          - 'null'
          format: uri
        results:
          type: array
          items:
            $ref: '#/components/schemas/TaskSummary'
      required:
      - next
      - results
      - searchedBackTo
    Tenant:
      type: object
      properties:
        slug:
          type: string
          readOnly: true
        name:
          type: string
          maxLength: 200
        retentionDays:
          type:
          - integer
          - 'null'
          maximum: 36500
          minimum: 1
          title: Days to keep finished tasks
        keyRotationDays:
          type:
          - integer
          - 'null'
          maximum: 36500
          minimum: 1
          title: Days between signing keys
        suspended:
          type: boolean
          readOnly: true
        quotas:
          allOf:
          - $ref: '#/components/schemas/Quotas'
          readOnly: true
        createdAt:
          type: string
          format: date-time
          readOnly: true
          title: Created
      required:
      - createdAt
      - quotas
      - slug
      - suspended
    TrialRequest:
      type: object
      properties:
        slug:
          type: string
          minLength: 1
          description: The agent whose sealed credentials the config refers to.
        runtime:
          enum:
          - installed
          - remote
          - llm
          - bundle
          type: string
          description: |-
            * `installed` - installed
            * `remote` - remote
            * `llm` - llm
            * `bundle` - bundle
          x-spec-enum-id: 8914a60d542528e5
        config:
          type: object
          additionalProperties: {}
      required:
      - config
      - runtime
    Usage:
      type: object
      properties:
        day:
          type: string
          format: date
        agent:
          type: string
          maxLength: 63
        clientId:
          type: string
          title: Client ID
          maxLength: 40
        tasks:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        completed:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        failed:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        canceled:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        rejected:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        bytes:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        inputTokens:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        outputTokens:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
      required:
      - agent
      - bytes
      - canceled
      - clientId
      - completed
      - day
      - failed
      - inputTokens
      - outputTokens
      - rejected
      - tasks
    WebhookAttempt:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        taskId:
          type: string
        configId:
          type: string
        url:
          type: string
          maxLength: 200
        eventId:
          type: string
          maxLength: 80
        kind:
          type: string
          title: Event
          maxLength: 32
        firstEvent:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        lastEvent:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
        number:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          title: Attempt
        manual:
          type: boolean
          title: Sent again by hand
        at:
          type: string
          format: date-time
          title: Time
        durationMs:
          type: integer
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          title: Duration in ms
        status:
          type:
          - integer
          - 'null'
          maximum: 9223372036854775807
          minimum: -9223372036854775808
          format: int64
          title: HTTP status
        error:
          type: string
        outcome:
          enum:
          - delivered
          - retrying
          - refused
          - expired
          - gone
          - failed
          type: string
          description: |-
            * `delivered` - Delivered
            * `retrying` - Failed, will be retried
            * `refused` - Refused, skipped
            * `expired` - Failed for three days, skipped
            * `gone` - Webhook stopped
            * `failed` - Failed when sent again
          x-spec-enum-id: c137acc21ce872cf
      required:
      - at
      - configId
      - durationMs
      - error
      - eventId
      - firstEvent
      - id
      - kind
      - lastEvent
      - manual
      - number
      - outcome
      - taskId
      - url
    WebhookSettings:
      type: object
      properties:
        domains:
          type: array
          items:
            type: string
            maxLength: 255
        requireChallenge:
          type: boolean
        certificate:
          type: string
        certificateHosts:
          type: array
          items:
            type: string
            maxLength: 255
      required:
      - certificate
      - certificateHosts
      - domains
      - requireChallenge
  securitySchemes:
    managementKey:
      type: http
      scheme: bearer
  responses:
    Refusal:
      description: The request was refused.
      content:
        application/json:
          schema:
            type: object
            required:
            - detail
            properties:
              detail:
                type: string
              errors:
                description: 'For invalid input: what is wrong, by the field''s path.'
                type: object
                additionalProperties:
                  type: array
                  items:
                    type: string
